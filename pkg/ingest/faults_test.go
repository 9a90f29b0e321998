package ingest_test

import (
	"io"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

func TestFaultsNameTheirCauseAndPlace(t *testing.T) {
	stars := "user,item,rating\n" + repeated(200, "u%d,a,1\nu%[1]d,b,5\n")
	long := gzipped(stars + repeated(50000, "v%d,a,1\n"))
	for name, fault := range map[string][]string{
		"empty":              {"", "the file is empty"},
		"blank":              {"\ufeff \n,,\n", "the file is empty"},
		"header alone":       {header, "no rows"},
		"empty array":        {"[]", "no rows"},
		"cut-off gzip":       {long[:len(long)/2], "is cut off"},
		"cut-off short gzip": {gzipped(clean)[:40], "is cut off"},
		"cut-off zstd":       {zstded(clean)[:40], "is cut off"},
		"cut-off array":      {`[{"user":1,"item":2}`, "is cut off"},
		"cut-off Parquet":    {"PAR1\x15\x00\x15", "damaged or cut off"},
		"cut-off row":        {clean + "cy,7", "line 5", "expected 4 columns but found 2"},
		"binary":             {"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR\x00\x00\x01\x00\x08\x06", "binary"},
		"workbook":           {"PK\x03\x04", "Excel"},
		"word":               {clean + "cy,7,four,1\n", `line 5: rating "four" is not a number`, "--skip-bad-rows"},
		"word in first row":  {"a,x,four\na,y,4\nb,y,3\n", `line 1: rating "four"`},
		"NaN":                {clean + "cy,7,NaN,1\n", "line 5", "NaN"},
		"Inf":                {clean + "cy,7,-Inf,1\n", "line 5", "Inf"},
		"huge":               {clean + "cy,7,1e39,1\n", "line 5", "limit"},
		"660 among few":      {clean + "cy,7,660,1\n", "line 5: rating 660", "--scale"},
		"10 among many":      {stars + "cy,7,10\n", "line 402: rating 10"},
		"counts as ratings":  {"user,item,rating\n" + repeated(400, "u%d,a,2\nu%[1]d,b,3\nu%[1]d,c,%[1]d\n"), "--feedback implicit"},
		"zeros":              {stars + repeated(150, "u%d,c,0\n") + repeated(300, "u%d,d,0\n"), "450 of the 850", "--zero-means event"},
		"a spike of zeros":   {"user,item,rating\n" + repeated(100, "u%d,a,0\nu%[1]d,b,7\nu%[1]d,c,10\n"), "--zero-means"},
		"no user":            {clean + ",7,1,1\n", "line 5: the user id is empty"},
		"rounded id":         {clean + "cy,9.78014E+12,1,1\n", "line 5", "rounded by a spreadsheet"},
		"decimal comma":      {"user,item,rating\na,b,4\na,c,4,5\n", "line 3", "expected 3 columns but found 4"},
		"open quote":         {header + "a,\"b,1,1\n" + body, "line 2", "never closed"},
		"bad time":           {clean + "cy,7,1,2024-02-30\n", "line 5", "2024-02-30"},
		"totals":             {clean + "Total,14,9.5,1\n", "line 5", "totals"},
		"other order":        {"4,ann,x1\n3,bob,x2\n", "line 1", `"4", "ann", "x1"`, "--rating-column"},
		"time for rating":    {"1,2,1700000000\n", "column 3 cannot be ratings"},
		"unknown names":      {"Kunde;Ware;Note\nann;7;4\n", "--user-column", `"Kunde", "Ware", "Note"`},
		"unknown rating":     {"user,item,Note\nann,7,4\n", "Note holds numbers", "--rating-column"},
		"two ratings":        {"user,item,rating,Rating\nann,7,4,5\n", "two columns"},
		"rows quoted whole":  {`"user;""item"";""rating"""` + "\n" + `"1;""2"";""3"""`, "one quoted cell"},
		"unclear thousands":  {"user;item;plays\na;b;1.250\n", "line 2", "thousands"},
		"bad JSON":           {cleanJSON + `{"user":1,"item":2,"rating":NaN}`, "line 4", "not valid JSON"},
		"comment in JSON":    {"// export\n" + cleanJSON, "line 1", "not valid JSON"},
		"list as an id":      {`{"user":1,"item":[1,2]}`, "line 1", "a list"},
		"stray byte":         {clean + "Zoë,Léon,1,1\ncy,\xff,1,1\n", "line 6", "not valid UTF-8"},
		"long id":            {clean + strings.Repeat("x", 1025) + ",7,1,1\n", "line 5", "limit of 1024"},
		"many columns":       {strings.Repeat("1,", 5000), "line 1", "limit of 4096"},
		"many keys":          {"{" + repeated(5000, `"%d":1,`) + `"user":1}`, "limit of 4096"},
	} {
		t.Run(name, func(t *testing.T) {
			_, _, err := load(t, fault[0], ingest.Options{})
			wantError(t, err, append(fault[1:], "standard input")...)
		})
	}
}

// endless repeats its text for ever.
type endless string

func (e endless) Read(p []byte) (int, error) {
	return copy(p, strings.Repeat(string(e), len(p)/len(e)+1)), nil
}

func TestEndlessRowsAreRefused(t *testing.T) {
	for start, filler := range map[string]endless{"": "x", clean: ",", clean + `a,"`: "x\n", `{"user":"`: "x", `[{"user":"`: "x"} {
		stdin := io.MultiReader(strings.NewReader(start), filler)
		_, err := ingest.Load(t.Context(), ingest.Options{Access: ingest.Access{Stdin: stdin}, Ratings: at("-")}, nil)
		wantError(t, err, "limit of 4 MiB")
	}
	_, _, err := load(t, gzipped(clean+strings.Repeat("x", 16<<20)), ingest.Options{Access: ingest.Access{SkipBadRows: true}})
	wantError(t, err, "line 5", "limit of 4 MiB")
}

func TestSkipBadRows(t *testing.T) {
	options := ingest.Options{Access: ingest.Access{SkipBadRows: true}, Scale: &dataset.Scale{Min: 1, Max: 5}}
	wantRows(t, header+"cy,7,NaN,1\ncy\ncy,7,660,1\n"+body, options, cleanRows, "bad rows skipped: 3", "line 2")
	wantRows(t, "{\"user\n"+cleanJSON, options, cleanRows, "bad rows skipped: 1")
	_, _, err := load(t, header+"cy,7,NaN,1\n", options)
	wantError(t, err, "every row is bad", "line 2")
	_, _, err = load(t, clean+"a,\"b,1,1\n"+body, options) // skipping would lose the rows after it
	wantError(t, err, "line 5", "never closed")
}
