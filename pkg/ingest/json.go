package ingest

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// objects turns JSON objects into rows. A key gets a column when it first appears.
type objects struct {
	names   []string
	indices map[string]int
	cells   []string
}

func (o *objects) columns() []string { return o.names }

func (o *objects) row(text string) (cells []string, err error) {
	object := gjson.Parse(text)
	if !object.IsObject() {
		return nil, badRowf("%s is not a JSON object", quote(text))
	}
	clear(o.cells)
	object.ForEach(func(key, value gjson.Result) bool {
		at, known := o.indices[key.Str]
		if !known {
			if at = len(o.names); at == maxColumns {
				err = errManyColumns
				return false
			}
			name := strings.Clone(key.Str)
			o.indices[name], o.names, o.cells = at, append(o.names, name), append(o.cells, "")
		}
		o.cells[at] = jsonCell(value)
		return true
	})
	return o.cells, err
}

func jsonCell(value gjson.Result) string {
	switch {
	case value.Type == gjson.Null || value.Type == gjson.String:
		return trim(value.Str)
	case value.Type == gjson.Number && strings.ContainsAny(value.Raw, ".eE"): // 12.0 is the id 12
		return strconv.FormatFloat(value.Num, 'f', -1, 64)
	case value.IsObject():
		if id := value.Get("id"); id.Exists() && !id.IsObject() { // "user": {"id": 7}
			return jsonCell(id)
		}
	}
	return value.Raw
}

// validJSON leaves long text to the standard parser, which is slower but limits the depth.
func validJSON(text string) bool {
	if len(text) > 10_000 {
		return json.Valid([]byte(text))
	}
	return gjson.Valid(text)
}

// jsonLines reads one object a line.
type jsonLines struct {
	objects
	lines *lines
}

func newJSONLines(text *lines) *jsonLines {
	return &jsonLines{objects{names: []string{}, indices: map[string]int{}}, text}
}

func (j *jsonLines) place() place { return place{"line", j.lines.number} }

func (j *jsonLines) format() string { return j.lines.describe("JSON Lines") }

func (j *jsonLines) next() ([]string, error) {
	line, err := j.lines.nextFilled()
	if err != nil {
		return nil, err
	}
	if line = strings.TrimSuffix(trim(line), ","); !validJSON(line) {
		var value json.RawMessage // this parser is slower, but says what is wrong
		return nil, badRowf("%s is not valid JSON: %v", quote(line), json.Unmarshal([]byte(line), &value))
	}
	return j.row(line)
}

// jsonStream reads an array of objects, or objects that span lines.
type jsonStream struct {
	objects
	limit   *io.LimitedReader
	decoder *json.Decoder
	inArray bool
	record  int
}

func newJSONStream(in io.Reader, array bool) (j *jsonStream, err error) {
	j = &jsonStream{objects: objects{names: []string{}, indices: map[string]int{}}, inArray: array}
	j.limit = &io.LimitedReader{R: in, N: maxRowBytes}
	j.decoder = json.NewDecoder(j.limit)
	if array {
		_, err = j.decoder.Token()
	}
	return j, err
}

func (j *jsonStream) place() place { return place{"record", j.record} }

func (j *jsonStream) format() string { return "JSON" }

func (j *jsonStream) next() ([]string, error) {
	j.record++
	j.limit.N = maxRowBytes
	var err error
	if j.inArray && !j.decoder.More() {
		_, err = j.decoder.Token()
		j.inArray = err != nil
	}
	var text json.RawMessage
	if err == nil {
		err = j.decoder.Decode(&text)
	}
	switch _, invalid := errors.AsType[*json.SyntaxError](err); {
	case err == nil:
		return j.row(string(text))
	case j.limit.N == 0:
		return nil, errLongLine
	case invalid:
		return nil, fmt.Errorf("the JSON is not valid: %w", err)
	case j.inArray && errors.Is(err, io.EOF):
		return nil, io.ErrUnexpectedEOF
	}
	return nil, err
}
