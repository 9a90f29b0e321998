package cli_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/usher-rec/usher/internal/testca"
	"github.com/usher-rec/usher/pkg/cli"
	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/service/servicetest"
	"github.com/usher-rec/usher/pkg/store"
)

type commandResult struct {
	code     int
	out, err string
}

func runQuery(t *testing.T, line string, more ...string) commandResult {
	var out, messages strings.Builder
	console := &cli.Console{In: strings.NewReader("user,item\nu2,i1\nu1,i3\nu2,new\n"), Out: &out, Err: &messages}
	code := cli.Run(t.Context(), append(strings.Fields(line), more...), console)
	return commandResult{code, out.String(), messages.String()}
}

// storeAndServer returns the flags that reach one snapshot in a store, and in a server that wants
// every kind of credential, and then those of the server's health check.
func storeAndServer(t *testing.T) (local, remote, health []string) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	folder, snap, authority := t.TempDir(), servicetest.Snapshot(t, 1), testca.New(t)
	from, err := store.Open(folder)
	check(err)
	_, err = from.Publish(t.Context(), snap, store.PublishOptions{Channel: store.DefaultChannel})
	check(err)

	options := server.DefaultOptions()
	options.GRPCAddr, options.HTTPAddr, options.Log = "127.0.0.1:0", "127.0.0.1:0", slog.New(slog.DiscardHandler)
	files := &options.Access
	files.TokenFile, files.ClientCAFile = filepath.Join(t.TempDir(), "tokens"), authority.File
	files.CertFile, files.KeyFile = authority.Issue(t)
	check(os.WriteFile(files.TokenFile, []byte("secret\n"), 0o600))
	s, err := server.Listen(options)
	check(err)
	stopped := make(chan error)
	go func() { stopped <- s.Serve(t.Context()) }()
	t.Cleanup(func() { check(<-stopped) })

	health = []string{"--http-addr", s.HTTPAddr(), "--tls-cert", files.CertFile, "--timeout", "1m"}
	if got := runQuery(t, "health", health...); got.code != 1 || !strings.Contains(got.err, "no snapshot") {
		t.Errorf("health before a snapshot: %v", got)
	}
	check(s.Use(t.Context(), snap))
	cert, key := authority.Issue(t)
	return []string{"--store", folder}, []string{
		"--server", s.GRPCAddr(), "--server-ca", authority.File, "--client-cert", cert, "--client-key", key, "--token-file", files.TokenFile,
	}, health
}

func TestStoreAndServerAgree(t *testing.T) {
	local, remote, health := storeAndServer(t)
	for line, want := range map[string]struct{ code, rows int }{
		"predict --user u1 --item i1 --item new --rated i2=5": {0, 2},
		"predict --pairs -": {0, 3},
		"recommend --all-users -n 4 --reasons --include-seen": {0, 4 * servicetest.Users},
		"recommend --user u1 -n 0 --snapshot seed-1":          {0, 10},
		"recommend --user u1 -n 10000 --include-seen":         {0, servicetest.Items},
		"recommend --viewed i1 --only=":                       {0, 0},
		"similar --all-items -n 2":                            {0, 2 * servicetest.Items},
		"similar --item i1 --item i2":                         {0, 10},
		"recommend --user u1 --count=-1":                      {2, 0},
		"recommend --all-users -n 10001":                      {2, 0},
		"recommend --user u1 --model sdv":                     {2, 0},
		"recommend --user u1 --rated i1=NaN":                  {2, 0},
		"predict --user u1 --item i1 --rated i1=6":            {2, 0},
		"predict --user u1 --item=":                           {2, 0},
	} {
		got, overGRPC := runQuery(t, line, local...), runQuery(t, line, remote...)
		if got.code != want.code || strings.Count(got.out, "\n") != want.rows || got != overGRPC {
			t.Errorf("%s: want %v; from the store:\n%.400v\nfrom the server:\n%.400v", line, want, got, overGRPC)
		}
	}
	if got := runQuery(t, "recommend --user u1 --snapshot other", remote...); got.code != 1 || got.out != "" {
		t.Errorf("with another snapshot: %v", got)
	}
	if got := runQuery(t, "recommend --user u1", remote[:len(remote)-2]...); got.code != 1 || !strings.Contains(got.err, "Unauthenticated") {
		t.Errorf("without the token: %v", got)
	}
	if got := runQuery(t, "health", health...); got.code != 0 {
		t.Errorf("health: %v", got)
	}

	for _, line := range []string{"recommend --all-users", "similar --all-items", "predict --pairs -"} {
		var joined []string
		for _, shard := range []string{"0/3", "1/3", "2/3"} {
			joined = slices.AppendSeq(joined, strings.Lines(runQuery(t, line+" --shard "+shard, local...).out))
		}
		slices.Sort(joined)
		if whole := slices.Sorted(strings.Lines(runQuery(t, line, local...).out)); !slices.Equal(joined, whole) {
			t.Errorf("%s: the shards hold %d rows, and the whole %d", line, len(joined), len(whole))
		}
	}
}
