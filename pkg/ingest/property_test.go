package ingest_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

// randomRatings returns ratings with awkward ids and repeated pairs, and the fingerprint that they
// have when no file comes between.
func randomRatings(random *rand.Rand, n int) (ratings []parquetRating, fingerprint string) {
	pieces := []string{"0", "7", "é", "千", ",", ";", "\t", "|", "::", `"`, " ", "\n", "'", "a"}
	id := func() string { return "x" + pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + "y" }
	var direct dataset.Builder
	for i := range int64(n) {
		rating := parquetRating{id(), id(), new(float32(1+random.IntN(10)) / 2), (1700000000 + i) * 1e6}
		direct.AddRating(rating.User, rating.Item, *rating.Rating, rating.Time/1e6)
		ratings = append(ratings, rating)
	}
	random.Shuffle(n, func(i, j int) { ratings[i], ratings[j] = ratings[j], ratings[i] })
	data, _ := direct.Build(nil)
	return ratings, data.Fingerprint()
}

func TestEveryFormatAndOrderGivesTheSameData(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		ratings, want := randomRatings(random, 1+random.IntN(1<<(seed%12)))
		var text, lines strings.Builder
		table := csv.NewWriter(&text)
		table.Comma, table.UseCRLF = rune(",;\t|"[random.IntN(4)]), random.IntN(2) == 0
		must(0, table.Write([]string{"user", "item", "rating", "time"}))
		for _, r := range ratings {
			must(0, table.Write([]string{r.User, r.Item, fmt.Sprint(*r.Rating), time.UnixMicro(r.Time).Format(time.RFC3339)}))
			must(0, json.NewEncoder(&lines).Encode(r))
		}
		table.Flush()
		for format, content := range map[string]string{"CSV": text.String(), "JSON": lines.String(), "Parquet": asParquet(ratings...)} {
			if data, _, err := load(t, content, ingest.Options{}); err != nil || data.Fingerprint() != want {
				t.Fatalf("seed %d, %s: other data, or %v", seed, format, err)
			}
		}
	}
}

// FuzzReaders checks that any bytes give an error or data that a snapshot can hold.
func FuzzReaders(f *testing.F) {
	for _, seed := range []string{
		clean, body, cleanJSON, "[" + cleanJSON, "a;\"b\\\"\";\"1,5\";01/02/2024\r", "1::A\xe9::x|y\n", "\xff\xfe1\x00,\x002\x00",
		"id,title,genres,Flag,available\n1,A,\"['x', 'y']\",1,no\n2,B,{z},0,3\n",
	} {
		f.Add(seed, true)
	}
	f.Fuzz(func(t *testing.T, content string, skip bool) {
		if strings.HasPrefix(content, "PAR1") {
			t.Skip("parquet-go has its own fuzz tests")
		}
		access := ingest.Access{SkipBadRows: skip}
		if data, _, err := load(t, content, ingest.Options{Access: access}); err == nil {
			must(0, data.Users.Check())
			must(0, data.Items.Check())
			for e := range data.Ratings.Entries {
				if !data.Scale.Contains(e.Value) {
					t.Errorf("rating %g is off the scale", e.Value)
				}
			}
		}
		if items, _, err := loadItems(t, content, ingest.ItemOptions{Access: access}); err == nil {
			data, _ := new(dataset.Builder).Build(items)
			must(0, data.Items.Check())
			must(0, data.Catalog.Titles.Check())
			must(0, data.Catalog.Tags.Check())
		}
		_, _ = readPairs(t, content)
		_ = ingest.ReadUsers(t.Context(), "-", ingest.Access{Stdin: strings.NewReader(content)}, func(string) error { return nil })
	})
}
