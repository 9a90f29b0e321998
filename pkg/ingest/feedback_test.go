package ingest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

func TestFeedback(t *testing.T) {
	type options = ingest.Options
	one := func(name string) []string { return []string{name} }
	for _, test := range []struct {
		name, content string
		options       options
		want, logged  string
	}{
		{"the latest rating wins", "a,x,1,20\na,x,2,10\n", options{}, "a/x=1@20", "replaced by the latest: 1"},
		{"or else the later row", "a,x,1\na,x,2\n", options{}, "a/x=2", "replaced by the latest: 1"},
		{"counts add up", "user,item,quantity\na,x,1\na,x,2\n", options{}, "a/xx3", "added up: 1"},
		{"thousands", "user,item,plays\na,x,\"1,250\"\na,y,2\u00a0000\n", options{}, "a/xx1250 a/yx2000", "count = plays"},
		{"returns", "user,item,qty\na,x,2\na,y,-1\na,z,0\n", options{}, "a/xx2", "zero or less: 2"},
		{"pairs alone", "a,x\nb,x\n", options{}, "a/xx1 b/xx1", "implicit feedback"},
		{"an empty rating", "user,item,rating\na,x,4\na,y,\na,z,NULL\n", options{}, "a/x=4 a/yx1 a/zx1", "read as events: 2"},
		{"weights as ratings", "user,item,weight\na,x,4\n", options{Feedback: ingest.Ratings}, "a/x=4", "rating = weight"},
		{"ratings as counts", "user,item,rating\na,x,400\n", options{Feedback: ingest.Implicit}, "a/xx400", "count = rating"},
		{"prices left out", "user,item,price\na,x,9.5\n", options{Feedback: ingest.Implicit}, "a/xx1", "not used: price"},
		{"events with counts", "a,x,3,1700000000\n", options{Events: at("-")}, "a/xx3@1700000000", "1 event"},
		{"events with times", "a,x,1700000000\n", options{Events: at("-")}, "a/xx1@1700000000", "time = column 3"},
		{"zero as an event", "a,x,0\na,y,0\na,z,8\n", options{ZeroMeans: ingest.ZeroIsEvent}, "a/z=8 a/xx1 a/yx1", "events: 2"},
		{"zero as a rating", "a,x,0\na,y,0\na,z,8\n", options{ZeroMeans: ingest.ZeroIsRating}, "a/x=0 a/y=0 a/z=8", "0..8"},
		{"a rare zero", "a,x,0\na,y,7\na,z,8\n", options{}, "a/x=0 a/y=7 a/z=8", "0..8"},
		{"thumbs", "a,x,0\na,y,0\na,z,1\n", options{}, "a/x=0 a/y=0 a/z=1", "0..1"},
		{"negative ratings", "a,x,0\na,y,0\na,z,-9.5\n", options{}, "a/x=0 a/y=0 a/z=-9.5", "-9.5..0"},
		{
			"a given scale", "a,x,2\na,y,660\n", options{Scale: &dataset.Scale{Max: 1000}, Relevant: new(float32(500))},
			"a/x=2 a/y=660", "scale 0..1000; a like is 500",
		},
		{
			"columns by name", "Export\nNote;Ware;Kunde;date\n4;x;a;soon\n",
			options{Columns: ingest.Columns{User: one("kunde"), Item: one("Ware"), Rating: one("Note"), Time: one("none")}},
			"a/x=4", "above the table skipped: 1",
		},
		{"columns by number", "4,a,x\n", options{Columns: ingest.Columns{Rating: one("1")}}, "a/x=4", "user = column 2"},
		{
			"dropping one drops another", "a,x,1\na,y,2\nb,x,3\nb,y,4\nc,y,5\nc,z,1\n", options{MinUserRows: 2, MinItemRows: 2},
			"a/x=1 a/y=2 b/x=3 b/y=4", "2 users, 2 items",
		},
		{
			"a key that comes late", strings.Repeat(`{"user":"a","item":"x"}`+"\n", 1500) + `{"user":"a","item":"y","rating":4}`,
			options{}, "a/y=4 a/xx1500", "rating = rating",
		},
	} {
		t.Run(test.name, func(t *testing.T) { wantRows(t, test.content, test.options, test.want, test.logged) })
	}
}

func TestEventsBesideRatings(t *testing.T) {
	orders := folder(t, "orders.csv", "customer,sku,n\na,x,1\na,y,2\nb,y,1\n")
	options := ingest.Options{
		Ratings: at("-"), Events: at(orders), Columns: ingest.Columns{User: []string{"who"}, Count: []string{"n"}},
	}
	wantRows(t, "who,item,rating\na,x,2\n", options, "a/x=2 a/yx2 b/yx1", "1 rating and 2 events", "same item: 1")
}

func TestOptionsThatDoNotFitTheData(t *testing.T) {
	for want, options := range map[string]ingest.Options{
		`--user-column "who" is not one of the columns`: {Columns: ingest.Columns{User: []string{"who"}}},
		"already in use":                  {Columns: ingest.Columns{User: []string{"1"}, Item: []string{"user"}}},
		"line 2: rating 4.5 is outside":   {Scale: &dataset.Scale{Min: 1, Max: 4}},
		"--relevant 7 is above the scale": {Relevant: new(float32(7))},
		"no rows are left":                {MinUserRows: 3},
	} {
		_, _, err := load(t, clean, options)
		wantError(t, err, want)
	}
}

func TestItemsJoinTheRatings(t *testing.T) {
	var log strings.Builder
	join := func(items ...dataset.Item) (*dataset.Dataset, error) {
		access := ingest.Access{Stdin: strings.NewReader(clean), Log: &log}
		return ingest.Load(t.Context(), ingest.Options{Access: access, Ratings: at("-")}, items)
	}
	_, err := join(dataset.Item{ID: "tt007"})
	wantError(t, err, `"tt007"`, `"007"`)
	if data := must(join(dataset.Item{ID: "007"}, dataset.Item{ID: "new"})); data.Items.Index("new") < 0 {
		t.Error("an item without ratings is not known")
	}
	wantText(t, log.String(), "4 items", "3 items with ratings", "never recommended: 2")
}

func BenchmarkLoad(b *testing.B) {
	for name, format := range map[string]string{
		"csv":   "%d,%d,4.5,1700000000\n",
		"dates": "%d,%d,4.5,2023-11-14 22:13:20\n",
		"json":  `{"user":%d,"item":%d,"rating":4.5,"time":1700000000}` + "\n",
	} {
		var content strings.Builder
		for i := range 1_000_000 {
			fmt.Fprintf(&content, format, i/160, i*7919%4001)
		}
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				access := ingest.Access{Stdin: strings.NewReader(content.String())}
				must(ingest.Load(b.Context(), ingest.Options{Access: access, Ratings: at("-")}, nil))
			}
		})
	}
}
