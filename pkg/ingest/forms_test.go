package ingest_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/usher-rec/usher/pkg/ingest"
)

const (
	header    = "user,item,rating,timestamp\n"
	body      = "ann,007,4.5,1700000000\nbob,Amélie,2,1700000060\nbob,7,3,1700000120\n"
	clean     = header + body
	cleanRows = "ann/007=4.5@1700000000 bob/7=3@1700000120 bob/Amélie=2@1700000060"
	cleanJSON = `{"user":"ann","item":"007","rating":4.5,"timestamp":1700000000}
{"timestamp":"2023-11-14T22:14:20Z","rating":"2","item":"Am\u00e9lie","user":"bob"}
{"user":{"id":"bob"},"item":7.0,"rating":3e0,"timestamp":1700000120000,"note":[1,{}]}
`
)

func TestFormsGiveTheSameRows(t *testing.T) {
	swap := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	array := "[" + swap(strings.TrimSpace(cleanJSON), "\n", ",") + "]"
	for name, content := range map[string]string{
		"clean":                 clean,
		"no header":             body,
		"no last line end":      strings.TrimSpace(clean),
		"tabs":                  swap(clean, ",", "\t"),
		"bars":                  swap(clean, ",", "|"),
		"double colons":         swap(body, ",", "::"),
		"aligned by spaces":     swap(body, ",", "   ", "\n", " \n "),
		"decimal commas":        swap(clean, ",", ";", ".", ","),
		"quoted decimal commas": swap(clean, "4.5", `"4,5"`),
		"CRLF":                  swap(clean, "\n", "\r\n"),
		"CR":                    swap(clean, "\n", "\r"),
		"blank rows":            "\n \n" + swap(clean, "\n", "\n,,,\n\n"),
		"spaces around cells":   swap(clean, ",", " ,\u00a0"),
		"quotes":                strings.TrimSuffix(`"`+swap(clean, ",", `", "`, "\n", "\"\n\""), `"`),
		"ids quoted twice":      swap(clean, "007", `"""007"""`, "Amélie", `"""Amélie"""`, ",7,", `,"""7""",`),
		"trailing separators":   swap(clean, "\n", ",\n"),
		"title":                 "User ratings,,,\nExported,2024-01-31\n\n" + clean,
		"title and no header":   "Our ratings\n" + body,
		"sep line":              "sep=;\n" + swap(clean, ",", ";"),
		"two files joined":      header + "ann,007,4.5,1700000000\n\ufeff" + swap(clean, "ann,007,4.5,1700000000\n", ""),
		"other names":           "Customer ID,SKU,Stars (1-5),created_at\n" + body,
		"RecBole":               swap("user_id:token,item_id:token,rating:float,timestamp:float\n"+body, ",", "\t"),
		"pandas index, other order": ",TIME,score,review,movieId,USER_ID\n0,1700000000,4.5,\"Good,\nreally\",007,ann\n" +
			"1,1700000060,2,12\" disc,Amélie,bob\n2,1700000120,3,,7,bob\n",
		"byte order mark":     "\ufeff" + clean,
		"UTF-16":              encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), clean),
		"UTF-16 with no mark": encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), clean),
		"Latin-1":             encoded(charmap.ISO8859_1, clean),
		"Latin-1 far down":    encoded(charmap.ISO8859_1, header+strings.Repeat("ann,007,4.5,1700000000\n", 30000)+body),
		"gzip":                gzipped(clean),
		"zstd":                zstded(clean),
		"JSON Lines":          cleanJSON,
		"JSON array":          array,
		"indented JSON":       swap(cleanJSON, "{\"", "{\n  \""),
		"UTF-16 JSON":         encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), array),
	} {
		t.Run(name, func(t *testing.T) { wantRows(t, content, ingest.Options{}, cleanRows) })
	}
}

func TestIDsComeBackAsWritten(t *testing.T) {
	wantRows(t, "1,7,1\n1,007,2\n1,7.0,3\n9223372036854775807,NA,4\n", ingest.Options{},
		"1/007=2 1/7=1 1/7.0=3 9223372036854775807/NA=4")
	wantRows(t, `{"user":9223372036854775807,"item":"1.0","rating":1}`, ingest.Options{}, "9223372036854775807/1.0=1")
	wantRows(t, `"1";"\"a";"2"`+"\n"+`"1";"b\"";"3"`+"\n"+`"1";"c\";"4"`, ingest.Options{}, `1/"a=2 1/b"=3 1/c\=4`)
	wantRows(t, "1.0,2.000000000000000000e+01,4\n", ingest.Options{}, "1/20=4", "read as whole numbers")
}

func TestTimes(t *testing.T) {
	for text, want := range map[string]string{
		"1706702400": "1706702400", "1706702400999": "1706702400", "1706702400000000000": "1706702400",
		"1706702400.5": "1706702400", "2024-01-31T12:00:00Z": "1706702400", "2024-01-31 12:00:00": "1706702400",
		"2024-01-31 14:00:00.25+02": "1706702400", "2024-01-31T07:00:00-05:00": "1706702400",
		"2024-01-31 12:00:00 UTC": "1706702400", "31/01/2024 12:00": "1706702400", "1/31/24 12:00 PM": "1706702400",
		"31.01.2024 12:00": "1706702400", "45322.5": "1706702400", "20240131120000": "1706702400",
		"2024-01-31": "1706659200", "20240131": "1706659200", "31 Jan 2024": "1706659200",
	} {
		t.Run(text, func(t *testing.T) { wantRows(t, header+"a,b,1,"+text, ingest.Options{}, "a/b=1@"+want) })
	}
}

func TestOrderOfDayAndMonth(t *testing.T) {
	const firstOfFebruary, secondOfJanuary = "a/b=1@1706745600", "a/b=1@1704153600"
	unclear := header + strings.Repeat("a,b,1,01/02/2024\n", 2000)
	_, _, err := load(t, unclear, ingest.Options{})
	wantError(t, err, "line 2", "01/02/2024", "--date-order")
	wantRows(t, unclear, ingest.Options{DateOrder: ingest.DayFirst}, firstOfFebruary)
	wantRows(t, unclear, ingest.Options{DateOrder: ingest.MonthFirst}, secondOfJanuary)
	wantRows(t, unclear+"a,c,1,31/01/2024", ingest.Options{}, firstOfFebruary+" a/c=1@1706659200", "day-first")
	wantRows(t, unclear+"a,c,1,01/31/2024", ingest.Options{}, secondOfJanuary+" a/c=1@1706659200", "month-first")
	_, _, err = load(t, header+"a,c,1,01/31/2024\na,c,1,31/01/2024", ingest.Options{})
	wantError(t, err, "line 3", "not a valid month-first date")
}

func TestNamedEncoding(t *testing.T) {
	options := ingest.Options{Access: ingest.Access{Encoding: "windows-1250"}}
	wantRows(t, encoded(charmap.Windows1250, "a,żelazo,1"), options, "a/żelazo=1")
	options.Encoding = "utf-8"
	_, _, err := load(t, "a,caf\xe9,1", options)
	wantError(t, err, "line 1", "not valid UTF-8", "--encoding")
	wantError(t, ingest.Access{Encoding: "klingon"}.Check(), "unknown text encoding")
}

func TestShards(t *testing.T) {
	root := folder(t,
		"day=1/part-0.csv", "rating,item,user\n1,x,a\n", "day=1/part-1.csv", "2,y,a\n", "day=1/part-2.csv", "",
		"day=2/part-0.csv.gz", gzipped("user,item,rating\nb,x,3\n"), "day=2/part-1.csv", "user,item,rating\n",
		"_SUCCESS", "done", "day=1/.part-0.csv.crc", "\x00\x01", "_temporary/part-9.csv", "z,z,5", "README.md", "Ratings")
	wantRows(t, "c,x,4", ingest.Options{Ratings: at(root, "-")}, "a/x=1 a/y=2 b/x=3 c/x=4", "3 rows (4 files")
	_, _, err := load(t, "", ingest.Options{Ratings: at(t.TempDir())})
	wantError(t, err, "there are no files")
	_, _, err = load(t, "", ingest.Options{Ratings: at(root + "/missing.csv")})
	wantError(t, err, "missing.csv")
}

func TestCancellingEndsAnIdleRead(t *testing.T) {
	idle, writer := io.Pipe()
	defer func() { _ = writer.Close() }()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := ingest.ReadUsers(ctx, "-", ingest.Access{Stdin: idle}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
