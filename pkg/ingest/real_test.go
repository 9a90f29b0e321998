package ingest_test

import (
	"strings"
	"testing"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/ingest"
)

func loadReal(t *testing.T, name string, options ingest.Options) (*dataset.Dataset, string, error) {
	options.Ratings = at(testenv.Data(t, name))
	return load(t, "", options)
}

// The counts are those that the makers of each data set publish.
func TestPublicRatingsNeedNoFlag(t *testing.T) {
	for _, test := range []struct {
		file, sameAs string
		logged       []string
	}{
		{"ml-1m/ratings.dat", "parquet/sharded-ml-1m", []string{"1,000,209 ratings, 6,040 users, 3,706 items", "scale 1..5"}},
		{"ml-100k/u.data", "recbole-ml-100k/ml-100k.inter", []string{"100,000 ratings, 943 users, 1,682 items"}},
		{"ml-latest-small/ratings.csv", "", []string{"100,836 ratings, 610 users", "scale 0.5..5"}},
		{"parquet/ml-latest-small.parquet", "", []string{"100,836 ratings, 610 users", "scale 0.5..5"}},
		{"parquet/spark-pairs.parquet", "", []string{"1,000,209 events"}},
		{"filmtrust/ratings.txt", "", []string{"35,494 ratings", "replaced by the latest: 3"}},
		{"movietweetings-100k/ratings.dat", "", []string{"100,000 ratings", "scale 0..10"}},
		{"jester-1/ratings.csv.gz", "", []string{"1,810,455 ratings, 24,983 users, 100 items"}},
		{"amazon-toy/rating.txt", "", []string{"167,597 ratings"}},
		{"lastfm-2k/user_artists.dat", "", []string{"92,834 events, 1,892 users, 17,632 items"}},
	} {
		t.Run(test.file, func(t *testing.T) {
			data, log, err := loadReal(t, test.file, ingest.Options{})
			wantText(t, must(log, err), test.logged...)
			if test.sameAs != "" {
				if twin, _, err := loadReal(t, test.sameAs, ingest.Options{}); err != nil || twin.Fingerprint() != data.Fingerprint() {
					t.Errorf("%s gives other data, or %v", test.sameAs, err)
				}
			}
		})
	}
}

func TestBookCrossing(t *testing.T) {
	for name, want := range map[string]string{
		"BX-Book-Ratings.csv": "--zero-means", "heavy/ratings.csv": "--zero-means",
		"damaged/excel-requoted.csv": "one quoted cell", "damaged/cr-line-ends-blank-rows.csv": "the user id is empty",
	} {
		_, _, err := loadReal(t, "book-crossing/"+name, ingest.Options{})
		wantError(t, err, want)
	}
	data, log, err := loadReal(t, "book-crossing/BX-Book-Ratings.csv", ingest.Options{ZeroMeans: ingest.ZeroIsEvent})
	if wantText(t, must(log, err), "scale 1..10"); data.Len() != 69_332 {
		t.Errorf("%d rows", data.Len())
	}
}

func TestPublicItems(t *testing.T) {
	for _, test := range []struct {
		file         string
		options      ingest.ItemOptions
		logged, item string
	}{
		{"ml-1m/movies.dat", ingest.ItemOptions{}, "genre (the summary feature): 18 tags", "Misérables"},
		{"ml-100k/u.item", ingest.ItemOptions{Tags: []string{"genre=6-24"}}, "genre (the summary feature): 19 tags", "Misérables"},
		{"ml-latest-small/movies.csv", ingest.ItemOptions{}, "9,742 rows", "Misérables"},
		{"movietweetings-100k/movies.dat", ingest.ItemOptions{}, "genre (the summary feature)", "; 0004936/"},
		{"hetrec/movie_genres.dat", ingest.ItemOptions{}, "into 10,197 items", "genre:Comedy* genre:Fantasy*"},
		{"lastfm-2k/artists.dat", ingest.ItemOptions{}, "url, pictureURL", `/"Weird Al"`},
		{"book-crossing/heavy/books.csv", ingest.ItemOptions{Group: "title"}, "2,144 items in 742 groups", "book_author:"},
	} {
		t.Run(test.file, func(t *testing.T) {
			test.options.Source.Location = testenv.Data(t, test.file)
			items, log, err := loadItems(t, "", test.options)
			if wantText(t, must(log, err), test.logged); !strings.Contains(catalog(items), test.item) {
				t.Errorf("no item has %q", test.item)
			}
		})
	}
}
