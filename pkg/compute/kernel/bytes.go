package kernel

// The range of a ByteTable's values and of a query's. Two products then fit in 16 bits, as AVX2 needs.
const (
	MaxByteValue = 127
	MaxByteQuery = 64
)

// ByteBlock is the number of rows of a ByteTable that share cache lines.
const ByteBlock = 32

const (
	byteGroup = 4   // columns whose products one lane adds up
	byteZero  = 128 // codes are unsigned
)

// ByteTable is a table of small integers with a scale for each row.
type ByteTable struct {
	rows, width int
	codes       []uint8 // by block, then group, then row, then column
	scales      []float32
}

// BytesPay reports whether this machine scans a ByteTable faster than a float32 one.
func BytesPay() bool { return active >= avx2 }

// NewByteTable returns a table whose rows are yet to be set. It has at least one column.
func NewByteTable(rows, cols int) *ByteTable {
	require(cols > 0)
	padded, width := roundUp(rows, ByteBlock), roundUp(cols, byteGroup)
	return &ByteTable{rows: rows, width: width, codes: make([]uint8, padded*width), scales: make([]float32, padded)}
}

// Width is the length of a query: the number of columns, padded. A query holds zeros in the padding.
func (t *ByteTable) Width() int { return t.width }

func codeAt(row, col, width int) int {
	return (row&^(ByteBlock-1))*width + (col&^(byteGroup-1))*ByteBlock + (row&(ByteBlock-1))*byteGroup + col&(byteGroup-1)
}

// SetRow stores a row.
func (t *ByteTable) SetRow(row int, scale float32, values []int8) {
	t.scales[row] = scale
	for col, v := range values {
		t.codes[codeAt(row, col, t.width)] = uint8(int(v) + byteZero)
	}
}

// Scan sets out[r] to scale·(gain·(query·row) + slack) + offset + bias[r] for each row and its scale.
// The bias is added last.
func (t *ByteTable) Scan(query []int8, gain, slack, offset float32, bias, out []float32) {
	require(len(query) == t.width && len(bias) == t.rows && len(out) == t.rows)
	var start int32
	for _, q := range query {
		start -= byteZero * int32(q)
	}
	whole := t.rows - t.rows%ByteBlock
	scanBytes(query, t.codes, t.scales, bias, out[:whole], start, gain, slack, offset)
	if whole < t.rows {
		var last [ByteBlock]float32
		copy(last[:], bias[whole:])
		scanBytes(query, t.codes[whole*t.width:], t.scales[whole:], last[:], last[:], start, gain, slack, offset)
		copy(out[whole:], last[:])
	}
}

func scanBytesPortable(query []int8, codes []uint8, scales, bias, out []float32, start int32, gain, slack, offset float32) {
	for row := range out {
		sum := start
		for col, q := range query {
			sum += int32(q) * int32(codes[codeAt(row, col, len(query))])
		}
		out[row] = scales[row]*(gain*float32(sum)+slack) + offset + bias[row]
	}
}
