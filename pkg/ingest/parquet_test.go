package ingest_test

import (
	"bytes"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/usher-rec/usher/pkg/ingest"
)

func asParquet[T any](records ...T) string {
	var out bytes.Buffer
	must(0, parquet.Write(&out, records, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(100)))
	return out.String()
}

type parquetRating struct {
	User   string   `parquet:"user"`
	Item   string   `parquet:"item,dict"`
	Rating *float32 `parquet:"rating"`
	Time   int64    `parquet:"timestamp,timestamp(microsecond)"`
}

func TestParquetTypes(t *testing.T) {
	plain := asParquet(parquetRating{"a", "007", new(float32(4.1)), 1700000000_500000}, parquetRating{"a", "y", nil, 5_000000})
	for _, options := range []ingest.Options{{}, {Ratings: at(folder(t, "a.parquet", plain))}, {Ratings: at(folder(t, "a.gz", gzipped(plain)))}} {
		wantRows(t, plain, options, "a/007=4.1@1700000000 a/yx1@5", "Parquet")
	}

	type spark struct {
		User   uint64           `parquet:"user"`
		Item   float64          `parquet:"item"`
		Rating [9]byte          `parquet:"rating,decimal(2:20)"`
		Time   deprecated.Int96 `parquet:"time"`
	}
	minus125 := [9]byte{255, 255, 255, 255, 255, 255, 255, 255, 256 - 125}
	wantRows(t, asParquet(spark{math.MaxUint64, 12000000, minus125, deprecated.Int96{2e9, 0, 2440589}}), ingest.Options{},
		"18446744073709551615/12000000=-1.25@86402")

	type warehouse struct {
		User   [16]byte `parquet:"user,uuid"`
		Item   int32    `parquet:"item"`
		Rating int32    `parquet:"rating,decimal(1:3)"`
		Date   int32    `parquet:"date,date"`
	}
	wantRows(t, asParquet(warehouse{[16]byte{15: 1}, -3, 45, 19753}), ingest.Options{},
		"00000000-0000-0000-0000-000000000001/-3=4.5@1706659200")
}

func TestParquetLists(t *testing.T) {
	type film struct {
		ID        int64    `parquet:"id"`
		Genres    []string `parquet:"genres,list"`
		Available bool     `parquet:"available"`
	}
	items, _, err := loadItems(t, asParquet(film{1, []string{"Crime", "War, Cold"}, true}, film{2, nil, false}), ingest.ItemOptions{})
	if got := catalog(items); err != nil || got != "1/ genre:Crime* genre:War, Cold*; 2/ gone" {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestParquetFaults(t *testing.T) {
	_, _, err := load(t, asParquet(parquetRating{User: "a", Item: "x"}, parquetRating{User: "a", Item: "\xff"}), ingest.Options{})
	wantError(t, err, "row 2", "not valid UTF-8")
	_, _, err = load(t, asParquet[parquetRating](), ingest.Options{})
	wantError(t, err, "no rows")
	_, _, err = load(t, asParquet(parquetRating{User: strings.Repeat("x", 5<<20), Item: "x"}), ingest.Options{})
	wantError(t, err, "limit of 4 MiB")
}

// The footer has no checksum, so a flip there may pass. None may crash or hang.
func TestParquetWithEachByteDamaged(t *testing.T) {
	sound := asParquet(parquetRating{"a", "x", new(float32(4)), 1e15}, parquetRating{"b", "y", nil, 2e15})
	for at := len("PAR1"); at < len(sound); at++ {
		for _, flip := range []byte{0x01, 0xff} {
			file := []byte(sound)
			file[at] ^= flip
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, _, err := load(t, string(file), ingest.Options{})
			runtime.ReadMemStats(&after)
			if used := after.TotalAlloc - before.TotalAlloc; used > 64<<20 {
				t.Errorf("byte %d of %d ^ %#x took %d MiB, and gave %v", at, len(sound), flip, used>>20, err)
			}
		}
	}
}
