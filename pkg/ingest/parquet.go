package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/big"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

const parquetMagic = "PAR1"

// parquetRows reads a Parquet file a batch of rows at a time. A list becomes a JSON array.
type parquetRows struct {
	spool   *os.File
	rows    parquet.Rows
	total   int64
	names   []string
	leaves  []parquetLeaf
	batch   []parquet.Row
	unread  []parquet.Row
	cells   []string
	yielded int
}

type parquetLeaf struct {
	text func(parquet.Value) string
	list bool
}

// openParquet reads raw in place if it can. The index of a Parquet file is at its end, so a stream
// is first copied to a temporary file.
func openParquet(raw, stream io.Reader) (_ *parquetRows, err error) {
	p := &parquetRows{batch: make([]parquet.Row, 64)}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	defer recoverDamage(&err)
	local, magic := (*os.File)(nil), make([]byte, len(parquetMagic))
	if file, ok := raw.(*os.File); ok {
		if _, err := file.ReadAt(magic, 0); err == nil && string(magic) == parquetMagic {
			local = file
		}
	}
	if local == nil {
		if p.spool, err = os.CreateTemp("", "usher-*.parquet"); err != nil {
			return nil, err
		}
		if _, err := io.Copy(p.spool, stream); err != nil {
			return nil, err
		}
		local = p.spool
	}
	info, err := local.Stat()
	if err != nil {
		return nil, err
	}
	file, err := parquet.OpenFile(local, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged(err)
	}
	return p, p.start(file)
}

func (p *parquetRows) start(file *parquet.File) error {
	paths := file.Schema().Columns()
	if len(paths) > maxColumns {
		return errManyColumns
	}
	for _, group := range file.Metadata().RowGroups {
		for _, chunk := range group.Columns {
			if chunk.MetaData.TotalUncompressedSize/max(group.NumRows, 1) > maxRowBytes {
				return errLongLine
			}
		}
	}
	leavesUnder := map[string]int{}
	for _, path := range paths {
		leavesUnder[path[0]]++
	}
	for _, path := range paths {
		leaf, _ := file.Schema().Lookup(path...)
		if leaf.MaxRepetitionLevel > 0 && leavesUnder[path[0]] == 1 { // genres.list.element
			path = path[:1]
		}
		p.names = append(p.names, strings.Join(path, "."))
		p.leaves = append(p.leaves, parquetLeaf{parquetText(leaf.Node.Type()), leaf.MaxRepetitionLevel > 0})
	}
	p.rows = parquet.MultiRowGroup(file.RowGroups()...).Rows()
	p.total, p.cells = file.NumRows(), make([]string, len(paths))
	return nil
}

func (p *parquetRows) close() {
	if p.rows != nil {
		_ = p.rows.Close()
	}
	if p.spool != nil {
		_, _ = p.spool.Close(), os.Remove(p.spool.Name())
	}
}

func (p *parquetRows) columns() []string { return p.names }

func (p *parquetRows) place() place { return place{"row", p.yielded} }

func (p *parquetRows) format() string { return "Parquet" }

func (p *parquetRows) next() (_ []string, err error) {
	defer recoverDamage(&err)
	p.yielded++
	if len(p.unread) == 0 {
		n, err := p.rows.ReadRows(p.batch)
		if n == 0 && errors.Is(err, io.EOF) && int64(p.yielded) > p.total {
			return nil, io.EOF
		} else if n == 0 || err != nil && !errors.Is(err, io.EOF) {
			return nil, damaged(err)
		}
		p.unread = p.batch[:n]
	}
	p.unread[0].Range(func(column int, values []parquet.Value) bool {
		p.cells[column] = p.leaves[column].cell(values)
		return true
	})
	p.unread = p.unread[1:]
	return p.cells, nil
}

func (leaf parquetLeaf) cell(values []parquet.Value) string {
	var list []string
	for _, value := range values {
		if value.IsNull() {
			continue
		}
		if !leaf.list {
			return leaf.text(value)
		}
		list = append(list, leaf.text(value))
	}
	if list == nil {
		return ""
	}
	text, _ := json.Marshal(list) // strings always encode
	return string(text)
}

// parquetText returns how to write values of a type as they would stand in a text file.
func parquetText(kind parquet.Type) func(parquet.Value) string {
	var logical format.LogicalTypeValue
	if kind.LogicalType() != nil {
		logical = kind.LogicalType().Value
	}
	switch logical := logical.(type) {
	case *format.TimestampType:
		perSecond := int64(time.Second / logical.Unit.Value.Duration())
		return func(v parquet.Value) string { return strconv.FormatInt(v.Int64()/perSecond, 10) }
	case *format.DateType:
		return func(v parquet.Value) string { return strconv.FormatInt(int64(v.Int32())*daySeconds, 10) }
	case *format.DecimalType:
		return func(v parquet.Value) string { return decimalText(v, int(logical.Scale)) }
	case *format.UUIDType:
		return func(v parquet.Value) string { return uuid.UUID(v.ByteArray()).String() }
	case *format.IntType:
		if mask := uint64(math.MaxUint64) >> (64 - logical.BitWidth); !logical.IsSigned {
			return func(v parquet.Value) string { return strconv.FormatUint(v.Uint64()&mask, 10) }
		}
	}
	return plainText
}

func plainText(v parquet.Value) string {
	switch v.Kind() {
	case parquet.Float:
		return strconv.FormatFloat(float64(v.Float()), 'f', -1, 32)
	case parquet.Double:
		return strconv.FormatFloat(v.Double(), 'f', -1, 64)
	case parquet.Int96: // Spark's timestamp: nanoseconds into a Julian day
		const julianEpoch = 2440588
		stamp := v.Int96()
		return strconv.FormatInt((int64(stamp[2])-julianEpoch)*daySeconds+stamp.Int64()/int64(time.Second), 10)
	default:
		return trim(v.String())
	}
}

func decimalText(v parquet.Value, scale int) string {
	units := big.NewInt(v.Int64())
	if v.Kind() == parquet.Int32 {
		units.SetInt64(int64(v.Int32()))
	} else if v.Kind() != parquet.Int64 { // big-endian two's complement
		data := v.ByteArray()
		if units.SetBytes(data); len(data) > 0 && data[0] >= 0x80 {
			units.Sub(units, new(big.Int).Lsh(big.NewInt(1), uint(8*len(data))))
		}
	}
	if scale == 0 {
		return units.String()
	}
	whole, _ := units.Float64()
	return strconv.FormatFloat(whole/math.Pow10(scale), 'f', -1, 64)
}

func damaged(err error) error {
	return fmt.Errorf("the Parquet file is damaged or cut off: %v", err) //nolint:errorlint // it must not pass for io.EOF
}

// recoverDamage is deferred around parquet-go, which panics on some damaged files.
func recoverDamage(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(fmt.Errorf("%v", cause))
	}
}
