package ingest_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/ingest"
)

func readPairs(t testing.TB, content string) (string, error) {
	var pairs []string
	err := ingest.ReadPairs(t.Context(), "-", ingest.Access{Stdin: strings.NewReader(content)}, func(user, item string) error {
		pairs = append(pairs, user+"/"+item)
		return nil
	})
	return strings.Join(pairs, " "), err
}

func TestReadPairs(t *testing.T) {
	for _, content := range []string{
		"nobody,x\n1,007\n", "nobody x\n1 007", "nobody::x::5\n1::007\n", "Pairs\nrating;movieId;userId\r\n5;x;nobody\r\n;007;1\r\n",
		`{"user":"nobody","item":"x"}` + "\n" + `{"user":1,"item":"007"}`, gzipped("\ufeffuser,item\nnobody,x\n\n1,007\n"),
	} {
		if got, err := readPairs(t, content); err != nil || got != "nobody/x 1/007" {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
	_, err := readPairs(t, "user,item\na,x\nb\n")
	wantError(t, err, "line 3: the item id is empty")
	_, err = readPairs(t, "a\nb\n")
	wantError(t, err, "there is no item column")
}

func TestReadUsers(t *testing.T) {
	for content, want := range map[string]string{
		"nobody\n1\n007\n":                  "nobody/1/007",
		"User ID\r\n1\r\n\r\n2":             "1/2",
		"id\n\"1\"\ncustomer\n":             "1/customer",
		"Ann Lee\nBo Ek\n":                  "Ann Lee/Bo Ek",
		"ann\nEk, Bo\ncy\n":                 "ann/Ek, Bo/cy",
		"age,user_id\n30,1\n40,2\n":         "1/2",
		"1::F::25\n2::M::56\n":              "1/2",
		`{"userId":1}` + "\n{\"userId\":2}": "1/2",
		"user_id,\nann,\nbo,\n":             "ann/bo",
		"Newsletter\n\"\"\nuser_id\nann\n":  "ann",
		"# May\n# Shop\nemail\nann\n":       "ann",
		"sep=,\ncustomer\n1\n":              "1",
		"ann\nbo\nvisitor\ncy\n":            "ann/bo/visitor/cy",
		"user\n":                            "",
	} {
		var users []string
		err := ingest.ReadUsers(t.Context(), "-", ingest.Access{Stdin: strings.NewReader(content)}, func(user string) error {
			users = append(users, user)
			return nil
		})
		if got := strings.Join(users, "/"); err != nil || got != want {
			t.Errorf("%q: got %s, %v", content, got, err)
		}
	}
}

func TestAnErrorFromTheCallerStopsTheReading(t *testing.T) {
	full, calls := errors.New("disk full"), 0
	err := ingest.ReadUsers(t.Context(), "-", ingest.Access{Stdin: strings.NewReader("1\n2\n")}, func(string) error { calls++; return full })
	if !errors.Is(err, full) || err.Error() != "disk full" || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}
