package ingest

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/wlynxg/chardet"
	"github.com/wlynxg/chardet/lookup"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	utf8Name      = "UTF-8"
	byteOrderMark = "\ufeff"
	blockBytes    = 256 << 10
)

var (
	errBinary          = errors.New("the file is binary, not text, JSON or Parquet")
	errUnclearEncoding = errors.New("the text is not UTF-8, and its encoding is unclear: name it with --encoding")
	errLongLine        = fmt.Errorf("the row is longer than the limit of %d MiB", maxRowBytes>>20)

	// A JSON file with a comment on top must be refused as JSON, not read as CSV.
	jsonLinesStart  = regexp.MustCompile("^(?:\\s|(?://|#|```).*)*\\{\\s*[\"']")
	jsonStreamStart = regexp.MustCompile(`^\s*(?:\[\s*[{\[\]"]|\{\s*\n)`)
)

// openText chooses the reader for a text file.
func openText(in *bufio.Reader, access Access) (rowReader, error) {
	in, encodingName, err := decodeStream(in, access.Encoding)
	if err != nil {
		return nil, err
	}
	head, err := in.Peek(headBytes)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case isBinary(head):
		return nil, errBinary
	case jsonStreamStart.Match(head):
		return newJSONStream(in, bytes.TrimSpace(head)[0] == '[')
	case jsonLinesStart.Match(head):
		return newJSONLines(newLines(in, encodingName)), nil
	}
	return newDelimited(newLines(in, encodingName), access.plainList)
}

// DecodeText returns a small file, such as a config file, as UTF-8 with Unix line ends.
func DecodeText(r io.Reader) (string, error) {
	in, encodingName, err := decodeStream(bufio.NewReaderSize(r, headBytes), "")
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for all := newLines(in, encodingName); text.Len() <= maxRowBytes; {
		line, err := all.next()
		if errors.Is(err, io.EOF) {
			return text.String(), nil
		} else if err != nil {
			return "", err
		}
		text.WriteString(line + "\n")
	}
	return "", fmt.Errorf("the file is larger than the limit of %d MiB", maxRowBytes>>20)
}

// decodeStream applies an encoding that the user named, or that shows in the first bytes (UTF-16, a
// byte order mark). The name that it returns is empty if there is none.
func decodeStream(in *bufio.Reader, name string) (*bufio.Reader, string, error) {
	head, err := in.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", err
	}
	if bytes.HasPrefix(head, []byte(byteOrderMark)) {
		_, err := in.Discard(len(byteOrderMark))
		return in, utf8Name, err
	}
	if name == "" {
		if bytes.IndexByte(head, 0) >= 0 { // as in every line end of UTF-16
			name = chardet.Detect(head).Charset
		}
		if !strings.HasPrefix(name, "UTF-16") && !strings.HasPrefix(name, "UTF-32") {
			return in, "", nil
		}
	}
	chosen, err := findEncoding(name)
	if err != nil || chosen == unicode.UTF8 { // its decoder would hide invalid bytes
		return in, utf8Name, err
	}
	decoder := transform.Transformer(chosen.NewDecoder())
	if !strings.HasPrefix(strings.ToUpper(name), "UTF-32") { // whose mark starts like that of UTF-16
		decoder = unicode.BOMOverride(decoder)
	}
	return bufio.NewReaderSize(transform.NewReader(in, decoder), headBytes), name, nil
}

func findEncoding(name string) (encoding.Encoding, error) {
	label := strings.NewReplacer("latin-", "latin", "cp949", "euc-kr", "cp932", "shift_jis").Replace(strings.ToLower(name))
	if found, err := htmlindex.Get(label); err == nil && found != encoding.Replacement {
		return found, nil
	}
	if found, _ := lookup.LookupEncoding(label); found != nil {
		return found, nil
	}
	return nil, fmt.Errorf("unknown text encoding %q: give --encoding a name such as utf-8, windows-1252 or shift_jis", name)
}

func isBinary(head []byte) bool {
	controls := 0
	for _, b := range head {
		if b < ' ' && b != '\t' && b != '\n' && b != '\r' && b != '\x01' { // Hive separates cells by 0x01
			controls++
		}
	}
	return controls > 2 && controls > len(head)/20
}

// lines yields the lines of a text as UTF-8, whatever ends them. It reads a block of whole lines at
// a time, so a line costs no allocation, and whoever keeps a piece of one must clone it.
type lines struct {
	blocks   *bufio.Scanner
	block    string // not yet yielded
	number   int    // of the last line yielded
	encoding string // empty while all has been ASCII
	decoder  *encoding.Decoder
}

func newLines(in io.Reader, encodingName string) *lines {
	blocks := bufio.NewScanner(in)
	blocks.Buffer(nil, maxRowBytes)
	blocks.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := len(data)
		if !atEOF { // a final CR may be half of a CRLF
			end = bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
		}
		if end == 0 || !atEOF && len(data) < blockBytes {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return &lines{blocks: blocks, encoding: encodingName}
}

func (l *lines) next() (string, error) {
	if l.block == "" {
		if err := l.fill(); err != nil {
			return "", err
		}
	}
	end := 0
	for end < len(l.block) && l.block[end] != '\n' && l.block[end] != '\r' {
		end++
	}
	line := l.block[:end]
	l.block = strings.TrimPrefix(strings.TrimPrefix(l.block[end:], "\r"), "\n")
	l.number++
	return line, nil
}

// nextFilled skips blank lines.
func (l *lines) nextFilled() (string, error) {
	for {
		if line, err := l.next(); err != nil || trim(line) != "" {
			return line, err
		}
	}
}

func (l *lines) fill() (err error) {
	more := l.blocks.Scan()
	switch err := l.blocks.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		l.number++
		return errLongLine
	case err != nil:
		return err
	case !more:
		return io.EOF
	}
	l.block = l.blocks.Text()
	if l.encoding == "" && chardet.HighByteDetector(l.blocks.Bytes()) {
		if err := l.detect(l.blocks.Bytes()); err != nil {
			return err
		}
	}
	if l.decoder != nil {
		if l.block, err = l.decoder.String(l.block); strings.Contains(l.block, "\ufffd") {
			return errUnclearEncoding
		}
	}
	return err
}

// detect names the encoding from the first lines that are not ASCII, however late they come.
func (l *lines) detect(block []byte) error {
	var valid, invalid []byte
	for line := range bytes.FieldsFuncSeq(block, func(r rune) bool { return r == '\n' || r == '\r' }) {
		if !utf8.Valid(line) {
			invalid = append(append(invalid, line...), '\n')
		} else if chardet.HighByteDetector(line) {
			valid = append(valid, line...)
		}
	}
	if len(valid) >= len(invalid) {
		l.encoding = utf8Name
		return nil
	}
	l.encoding = chardet.Detect(invalid).Charset
	if l.encoding == "" {
		return errUnclearEncoding
	}
	found, err := findEncoding(l.encoding)
	if err == nil {
		l.decoder = found.NewDecoder()
	}
	return err
}

func (l *lines) describe(format string) string {
	if l.decoder != nil {
		return fmt.Sprintf("%s, detected as %s; --encoding overrides", format, l.encoding)
	}
	return format + ", " + cmp.Or(l.encoding, utf8Name)
}

// trim removes the space around a cell, and the invisible marks that exports leave there.
func trim(cell string) string {
	if n := len(cell); n == 0 || cell[0]-'!' <= '~'-'!' && cell[n-1]-'!' <= '~'-'!' {
		return cell
	}
	return strings.Trim(cell, " \t\r\n\x00\x1a\u00a0\u200b\u202f\u3000"+byteOrderMark)
}
