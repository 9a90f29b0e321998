package ingest_test

import (
	"math/rand/v2"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/ingest"
)

func query(location, sql string) ingest.Options {
	return ingest.Options{Ratings: []ingest.Source{{Location: location, Query: sql}}}
}

func TestPostgres(t *testing.T) {
	server := testenv.Setting(t, "USHER_TEST_POSTGRES")
	conn := must(pgx.Connect(t.Context(), server))
	defer func() { _ = conn.Close(t.Context()) }()
	must(conn.Exec(t.Context(), `DROP TABLE IF EXISTS ingest_ratings;
		CREATE TABLE ingest_ratings (user_id text, item_id text, stars numeric(3, 1), rated_at timestamptz)`))
	defer func() { must(conn.Exec(t.Context(), "DROP TABLE ingest_ratings")) }()
	ratings, want := randomRatings(rand.New(rand.NewPCG(1, 0)), 5000)
	must(conn.CopyFrom(t.Context(), pgx.Identifier{"ingest_ratings"}, []string{"user_id", "item_id", "stars", "rated_at"},
		pgx.CopyFromSlice(len(ratings), func(i int) ([]any, error) {
			return []any{ratings[i].User, ratings[i].Item, *ratings[i].Rating, time.UnixMicro(ratings[i].Time)}, nil
		})))

	t.Setenv("PGTZ", "Asia/Kolkata")
	t.Setenv("PGOPTIONS", "-c DateStyle=German")
	if data, _, err := load(t, "", query(server, "SELECT * FROM ingest_ratings;")); err != nil || data.Fingerprint() != want {
		t.Errorf("other data, or %v", err)
	}
	films := ingest.Source{Location: server, Query: `SELECT 1 AS id, 'Léon' AS title, ARRAY['Crime', 'Film Noir'] AS genres, false AS available`}
	if items, _, err := loadItems(t, "", ingest.ItemOptions{Source: films}); catalog(items) != "1/Léon genre:Crime* genre:Film Noir* gone" {
		t.Errorf("got %s, %v", catalog(items), err)
	}
	for sql, want := range map[string]string{
		"SELECT * FROM missing":                                                          `"missing" does not exist`,
		"DELETE FROM ingest_ratings RETURNING *":                                         "read-only",
		"SELECT * FROM ingest_ratings WHERE false":                                       "no rows",
		"SELECT n AS user_id, 1 / (3000 - n) AS item_id FROM generate_series(1, 4000) n": "division by zero",
	} {
		_, _, err := load(t, "", query(server, sql))
		wantError(t, err, want)
	}

	stranger := must(url.Parse(server))
	stranger.User = url.UserPassword("stranger", "hunter2")
	wantNoPassword(t, stranger.String())
}

func TestNoErrorShowsAPassword(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for _, location := range []string{
		"postgres://me:hunter2@HOST/db", "postgresql://HOST/db?password=hunter2", "postgres://me:hunter2%zz@HOST/db",
		"postgres://HOST/hunter2@HOST/db", "postgres://me:x@hunter2@HOST/db", "postgres://me:hunter2@HOST/db?sslmode=odd",
		"host=127.0.0.1 port=PORT password=hunter2", "host=127.0.0.1 port=PORT password='hunter2",
		"jdbc:postgresql://HOST/db?password=hunter2", "mysql://me:hunter2@HOST/db", " postgres://me:hunter2@HOST/db",
		"postgres:/me:hunter2@HOST/db?sslmode=disable",
	} {
		wantNoPassword(t, strings.NewReplacer("HOST", listener.Addr().String(), "PORT", port).Replace(location))
	}
}

func wantNoPassword(t *testing.T, location string) {
	t.Helper()
	if _, log, err := load(t, "", query(location, "SELECT 1")); err == nil || strings.Contains(log+err.Error(), "hunter2") {
		t.Errorf("%s: %s%v", location, log, err)
	}
}
