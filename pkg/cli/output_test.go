package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
)

func TestOutputFormats(t *testing.T) {
	for format, want := range map[outputFormat]string{
		formatJSONL: `{"id":"007","x":0.1,"rest":3}
{"id":"=1+1","x":-2.5,"rest":["@a","é \"b\""]}
{"id":"-42","x":null,"rest":true}
{"id":"\t-2+3\u001b","x":null,"rest":[]}
`,
		formatCSV: "id,x,rest\n007,0.1,3\n'=1+1,-2.5,\"'@a | é \"\"b\"\"\"\n-42,,true\n'\t-2+3\x1b,,\n",
		formatTable: "id            x        rest\n" +
			"007           0.1000   3\n" +
			"=1+1          -2.5000  @a | é \"b\"\n" +
			"-42                    true\n" +
			`"\t-2+3\x1b"           ` + "\n",
	} {
		var got strings.Builder
		out := newOutput(&got, format, "id", "x", "rest")
		out.row(textCell("007"), floatCell(float32(0.1)), intCell(3))
		out.row(textCell("=1+1"), floatCell(-2.5), listCell([]string{"@a", `é "b"`}))
		out.row(textCell("-42"), floatCell(math.NaN()), boolCell(true))
		out.row(textCell("\t-2+3\x1b"), cell{}, listCell(nil))
		if err := out.flush(); err != nil || got.String() != want {
			t.Errorf("%s: got %v and\n%s\nwant\n%s", format, err, &got, want)
		}
	}
}

var errFull = errors.New("the disk is full")

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errFull }

// counting writes the numbers below n, and fails at failAt.
func counting(n, failAt int) batch[int] {
	return batch[int]{
		chunkSize: 7,
		read: func(_ context.Context, each func(int) error) error {
			for i := range n {
				if err := each(i); err != nil {
					return err
				}
			}
			return nil
		},
		answer: func(_ context.Context, chunk []int, rows *rowEncoder) error {
			for _, i := range chunk {
				if i == failAt {
					return fmt.Errorf("failed at %d", i)
				}
				rows.row(intCell(i))
			}
			return nil
		},
	}
}

func TestBatchKeepsOrderAndStopsAtAnError(t *testing.T) {
	var got, want strings.Builder
	fmt.Fprintln(&want, "n")
	for i := range 5000 {
		fmt.Fprintln(&want, i)
	}
	if err := counting(5000, -1).writeTo(t.Context(), newOutput(&got, formatCSV, "n")); err != nil || got.String() != want.String() {
		t.Errorf("got %v, or rows out of order", err)
	}
	got.Reset()
	err := counting(math.MaxInt, 100).writeTo(t.Context(), newOutput(&got, formatCSV, "n"))
	if err == nil || err.Error() != "failed at 100" || !strings.HasPrefix(want.String(), got.String()) {
		t.Errorf("got %v after\n%s", err, &got)
	}
	if err := counting(math.MaxInt, -1).writeTo(t.Context(), newOutput(fullDisk{}, formatCSV, "n")); !errors.Is(err, errFull) {
		t.Errorf("got %v", err)
	}
}
