package cli_test

import (
	"bytes"
	"encoding/json"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/usher-rec/usher/pkg/cli"
)

// Each store under testdata/stores must open, and answer each command as it did when it was written.
func TestKeptStoresGiveTheSameAnswers(t *testing.T) {
	kept, _ := filepath.Glob("testdata/stores/*/answers.txtar")
	if len(kept) == 0 {
		t.Fatal("no store is kept")
	}
	for _, path := range kept {
		answers, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, answer := range answers.Files {
			var out, messages bytes.Buffer
			args := append(strings.Fields(answer.Name), "--store", filepath.Join(filepath.Dir(path), "store"))
			if code := cli.Run(t.Context(), args, &cli.Console{Out: &out, Err: &messages}); code != 0 {
				t.Errorf("%v exited with %d: %s", args, code, &messages)
			} else if !sameRows(t, out.Bytes(), answer.Data) {
				t.Errorf("%v gave\n%swant\n%s", args, &out, answer.Data)
			}
		}
	}
}

// sameRows compares JSON Lines. It allows new columns, and the rounding of other kernels.
func sameRows(t *testing.T, got, want []byte) bool {
	gotRows, wantRows := jsonRows(t, got), jsonRows(t, want)
	if len(gotRows) != len(wantRows) {
		return false
	}
	for r, row := range wantRows {
		for column, wanted := range row {
			x, errX := strconv.ParseFloat(string(gotRows[r][column]), 64)
			y, errY := strconv.ParseFloat(string(wanted), 64)
			near := errX == nil && errY == nil && math.Abs(x-y) <= 1e-4*max(math.Abs(y), 1)
			if !near && !bytes.Equal(gotRows[r][column], wanted) {
				return false
			}
		}
	}
	return true
}

func jsonRows(t *testing.T, text []byte) []map[string]json.RawMessage {
	var rows []map[string]json.RawMessage
	for line := range bytes.Lines(text) {
		var row map[string]json.RawMessage
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		rows = append(rows, row)
	}
	return rows
}
