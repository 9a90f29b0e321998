package ingest_test

import (
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

// catalog writes each item as id/title and its tags. A summary tag ends with "*", and one for filters with "?".
func catalog(items []dataset.Item) string {
	var lines []string
	for _, item := range items {
		line := item.ID + "/" + item.Title
		for _, tag := range item.Tags {
			line += " " + tag.Name + map[dataset.Role]string{dataset.Summary: "*", dataset.FilterOnly: "?"}[tag.Role]
		}
		if item.Unavailable {
			line += " gone"
		}
		if item.Group != "" {
			line += " in " + item.Group
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestItemFormsGiveTheSameItems(t *testing.T) {
	const want = "1/Léon, Again genre:Crime* genre:Film Noir*; 2/Up"
	for name, content := range map[string]string{
		"MovieLens":       "1::L\xe9on, Again::Crime|Film Noir\n2::Up::\n",
		"CSV":             "movieId,title,genres\r\n1,\"Léon, Again\",Crime|Film Noir\r\n2,Up,(no genres listed)\r\n",
		"commas":          "Films\nGenre;Name;ID\nFilm Noir, Crime;Léon, Again;1\n;Up;2\n",
		"short last row":  "id\ttitle\tgenres\n1\t\"Le\u0301on,\n Again\"\tCrime; Film Noir\n2\tUp\n",
		"a row for a tag": "item\ttitle\tgenre\n1\t\tCrime\n2\tUp\t\n1\tLéon, Again\tFilm Noir\n1\t\tCrime\n",
		"Python lists":    "id;title;genres\n1;Léon, Again;['Crime', 'Film Noir']\n2;Up;[]\n",
		"SQL arrays":      "id;title;genres\n1;Léon, Again;{Crime,\"Film Noir\"}\n2;Up;{}\n",
		"JSON Lines":      `{"id":1,"title":"Léon, Again","genres":["Crime",{"id":9,"name":"Film Noir"}]}` + "\n" + `{"id":2,"title":"Up"}`,
	} {
		t.Run(name, func(t *testing.T) {
			if items, _, err := loadItems(t, content, ingest.ItemOptions{}); err != nil || catalog(items) != want {
				t.Errorf("got %s, %v", catalog(items), err)
			}
		})
	}
}

func TestItemColumns(t *testing.T) {
	type options = ingest.ItemOptions
	const (
		shop = "sku,name,Main Category,fit,price,url,added,blurb,in_stock\n" +
			"a,A,\"Home, Garden\",slim,5,http://x.test/1,1 Jan 2024,Lovely,yes\nb,B,Toys,slim,5,http://x.test/1,1 Jan 2024,Big,0\n" +
			"c,C,Toys,wide,7,http://x.test/2,2 Jan 2024,Small,\nd,D,Toys,wide,7,http://x.test/2,2 Jan 2024,Red,12\n"
		flags = "1|One|1995|0|1\n2|Two|1996|1|1\n3|Three|1996|0|0\n"
	)
	for _, test := range []struct {
		name, content string
		options       options
		want, logged  string
	}{
		{
			"tags are words that items share", shop, options{},
			"a/A fit:slim main_category:Home, Garden*; b/B fit:slim main_category:Toys* gone; " +
				"c/C fit:wide main_category:Toys*; d/D fit:wide main_category:Toys*", "price, url, added, blurb",
		},
		{
			"roles by flag", shop, options{Tags: []string{"size=fit"}, Filters: []string{"blurb"}, Summary: "price", Available: "none"},
			"a/A blurb:Lovely? price:5* size:slim; b/B blurb:Big? price:5* size:slim; " +
				"c/C blurb:Small? price:7* size:wide; d/D blurb:Red? price:7* size:wide", "blurb (for filters only): 4 tags",
		},
		{"no tags", "id,title,genres\n1,A,x\n", options{Tags: []string{"none"}}, "1/A", "not used"},
		{"flag columns", flags, options{}, "1/One flag:5*; 2/Two flag:4* flag:5*; 3/Three", "column 3"},
		{
			"flag columns with names", flags,
			options{Header: []string{"id", "title", "year", "Sci-Fi", "War"}, Tags: []string{"genre=4-5"}},
			"1/One genre:War*; 2/Two genre:Sci-Fi* genre:War*; 3/Three", "2 tags",
		},
		{"RecBole", "item_id:token\tclass:token_seq\n1\tCrime Drama\n", options{}, "1/ class:Crime* class:Drama*", "1 row"},
		{"quotes as text", "id\tname\n1\t\"Big Jo\" Band\n2\tOthers\n", options{}, `1/"Big Jo" Band; 2/Others`, "2 rows"},
		{"a title like a header", "a1,Dune,SF\na2,Book,SF\n", options{}, "a1/Dune genre:SF*; a2/Book genre:SF*", "2 rows"},
		{"groups", "isbn,title,work_id\n1,A,w\n2,B,w\n3,C,\n", options{}, "1/A in w; 2/B in w; 3/C", "2 items in 1 group"},
		{"groups by title", "1::A\n2::A\n", options{Group: "title"}, "1/A in A; 2/A in A", "2 items in 1 group"},
		{"two titles", "id,title\n1,B\n1,A\n", options{}, "1/A", "second title"},
	} {
		t.Run(test.name, func(t *testing.T) {
			items, log, err := loadItems(t, test.content, test.options)
			if err != nil || catalog(items) != test.want {
				t.Errorf("got  %s, %v\nwant %s", catalog(items), err, test.want)
			}
			wantText(t, log, test.logged)
		})
	}
}

func TestItemFaults(t *testing.T) {
	const start = "id,title,tags,available\n1,A,x,yes\n"
	for want, content := range map[string]string{
		`line 3: availability "maybe"`:  start + "2,B,x,maybe\n",
		"line 3: expected 4 columns":    start + "2,B, The,x,yes\n",
		"limit of 4096 bytes":           start + "2," + strings.Repeat("x", 5000) + ",x,yes\n",
		"limit of 512 bytes":            start + "2,B," + strings.Repeat("x", 600) + ",yes\n",
		"line 3: tags has more tags":    start + "2,B," + repeated(10_001, "%d|") + ",yes\n",
		`item "1" has more tags`:        start + repeated(10_001, "1,A,%d,yes\n"),
		"name it with --item-id-column": "Nr,Titel\n1,A\n",
	} {
		_, _, err := loadItems(t, content, ingest.ItemOptions{})
		wantError(t, err, want)
	}
	_, _, err := loadItems(t, start, ingest.ItemOptions{Summary: "genre"})
	wantError(t, err, "--summary-column", "those are: tag")
	_, _, err = loadItems(t, start, ingest.ItemOptions{Tags: []string{"3-9"}})
	wantError(t, err, `--tag-columns "9"`)
}
