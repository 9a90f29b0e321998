// Package examples_test runs the examples, and other people's tools, against `usher serve`.
package examples_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/cli"
)

const token = "example-token"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func usher(t *testing.T, args ...string) []byte {
	t.Helper()
	var out, messages bytes.Buffer
	if code := cli.Run(t.Context(), args, &cli.Console{Out: &out, Err: &messages}); code != 0 {
		t.Fatalf("usher %v exited with %d: %s", args, code, &messages)
	}
	return out.Bytes()
}

// run runs another program from the root of the repository.
func run(t *testing.T, env []string, args ...string) string {
	t.Helper()
	var messages bytes.Buffer
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	command.Dir, command.Stderr = "..", &messages
	command.Env = slices.Concat(os.Environ(), env, []string{"USHER_TOKEN=" + token, "no_proxy=127.0.0.1", "PYTHONUTF8=1"})
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", args, err, out, &messages)
	}
	return string(out)
}

type served struct{ GRPC, HTTP, store string }

// serve trains quickly on two files, and serves the result behind a token.
func serve(t *testing.T, ratings, items string) served {
	s, tokens := served{store: t.TempDir()}, filepath.Join(t.TempDir(), "tokens")
	must(0, os.WriteFile(tokens, []byte(token), 0o600))
	usher(t, "train", "--ratings", ratings, "--items", items, "--store", s.store, "--models", "baseline,ials")
	log, logWriter := io.Pipe()
	exited := make(chan int)
	go func() {
		code := cli.Run(t.Context(), []string{
			"serve", "--store", s.store, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0",
			"--token-file", tokens, "--log-format", "json",
		}, &cli.Console{Err: logWriter})
		_ = logWriter.Close()
		exited <- code
	}()
	t.Cleanup(func() {
		if code := <-exited; code != 0 {
			t.Errorf("serve exited with %d", code)
		}
	})
	for lines := bufio.NewScanner(log); lines.Scan() && !strings.Contains(lines.Text(), "serving a snapshot"); {
		must(0, json.Unmarshal(lines.Bytes(), &s))
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // ends with the server
	return s
}

func serveGenerated(t *testing.T) served {
	folder := t.TempDir()
	usher(t, "generate", "--output", folder, "--users", "100", "--items", "100", "--ratings", "2000")
	return serve(t, filepath.Join(folder, "ratings.csv"), filepath.Join(folder, "items.csv"))
}

type row struct {
	Item, Title   string
	Score, Rating float32
}

func (s served) ask(t *testing.T, args ...string) []row {
	var rows []row
	for line := range bytes.Lines(usher(t, append(args, "--store", s.store)...)) {
		var r row
		must(0, json.Unmarshal(line, &r))
		rows = append(rows, r)
	}
	return rows
}

// checkExample compares the output of the Go or Python example with the command line's answers.
func (s served) checkExample(t *testing.T, user, got string) {
	t.Helper()
	var want strings.Builder
	listed := s.ask(t, "recommend", "--user", user, "-n", "6")
	for _, r := range listed {
		fmt.Fprintln(&want, "recommended", r.Item, r.Title)
	}
	predicted := s.ask(t, "predict", "--user", user, "--item", listed[1].Item, "--rated", listed[0].Item+"=5")[0]
	fmt.Fprintf(&want, "predicted %s %.4f\n", predicted.Item, predicted.Rating)
	for _, r := range s.ask(t, "similar", "--item", listed[0].Item, "-n", "3") {
		fmt.Fprintln(&want, "similar", r.Item, r.Title)
	}
	if got != want.String() {
		t.Errorf("got:\n%swant:\n%s", got, &want)
	}
}

// checkList compares a Recommend reply in JSON with the command line's list.
func (s served) checkList(t *testing.T, reply string, flags ...string) {
	t.Helper()
	var got struct {
		Items []struct {
			ID     string `json:"itemId"`
			Title  string
			Score  float32
			Rating float32 `json:"predictedRating"`
		}
	}
	camel := strings.NewReplacer("item_id", "itemId", "predicted_rating", "predictedRating")
	must(0, json.NewDecoder(strings.NewReader(camel.Replace(reply))).Decode(&got))
	var rows []row
	for _, item := range got.Items {
		rows = append(rows, row{item.ID, item.Title, item.Score, item.Rating})
	}
	if want := s.ask(t, append([]string{"recommend"}, flags...)...); len(want) == 0 || !slices.Equal(rows, want) {
		t.Errorf("got %v, want %v", rows, want)
	}
}

func TestGoExample(t *testing.T) {
	s := serveGenerated(t)
	s.checkExample(t, "u1", run(t, nil, "go", "run", "./examples/go", s.GRPC, "u1"))
}

func TestCurlExample(t *testing.T) {
	testenv.Setting(t, "USHER_TEST_TOOLS")
	s := serveGenerated(t)
	replies := strings.Split(run(t, nil, "examples/curl/example.sh", "http://"+s.HTTP), "\n")
	s.checkList(t, replies[0], "--user", "u1", "-n", "3")
	s.checkList(t, replies[1], "--rated", "i1=5", "--viewed", "i2", "--all-tags", "genre:Comedy", "-n", "3")
	s.checkList(t, replies[2], "--user", "u1", "--include-seen", "--only", "i7,i8,i9")
}

func TestOtherToolsOnMovieLens(t *testing.T) {
	testenv.Setting(t, "USHER_TEST_TOOLS")
	python := testenv.Setting(t, "USHER_TEST_PYTHON")
	s := serve(t, testenv.Data(t, "ml-1m/ratings.dat"), testenv.Data(t, "ml-1m/movies.dat"))

	t.Run("Python", func(t *testing.T) {
		generated := t.TempDir()
		run(t, nil, python, "-m", "grpc_tools.protoc", "-I", "proto",
			"--python_out="+generated, "--grpc_python_out="+generated, "usher/v1/recommender.proto")
		s.checkExample(t, "42", run(t, []string{"PYTHONPATH=" + generated}, python, "examples/python/example.py", s.GRPC, "42"))
	})
	t.Run("grpcurl", func(t *testing.T) {
		s.checkList(t, run(t, nil, "grpcurl", "-plaintext", "-H", "authorization: Bearer "+token,
			"-d", `{"user_id": "42", "count": 5000}`, s.GRPC, "usher.v1.RecommenderService/Recommend"), "--user", "42", "-n", "5000")
	})
	t.Run("promtool", func(t *testing.T) {
		command := exec.CommandContext(t.Context(), "promtool", "check", "metrics")
		command.Stdin = strings.NewReader(must(get(t.Context(), "http://"+s.HTTP+"/metrics")))
		if out, err := command.CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("%v: %s", err, out)
		}
	})
	t.Run("Prometheus", func(t *testing.T) {
		query := "http://" + startPrometheus(t, s.HTTP) + "/api/v1/query?query=" + url.QueryEscape(`usher_snapshot_entries{kind="ratings"}`)
		for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
			reply, err := get(t.Context(), query)
			if strings.Contains(reply, `"1000209"`) {
				return
			}
			if time.Since(start) > 2*time.Minute {
				t.Fatalf("got %s, %v", reply, err)
			}
		}
	})
}

func startPrometheus(t *testing.T, target string) (address string) {
	folder, free := t.TempDir(), must(net.Listen("tcp", "127.0.0.1:0"))
	address = free.Addr().String()
	must(0, free.Close())
	config := fmt.Sprintf(`scrape_configs: [{job_name: usher, scrape_interval: 1s, static_configs: [{targets: [%q]}]}]`, target)
	must(0, os.WriteFile(filepath.Join(folder, "prometheus.yml"), []byte(config), 0o600))
	command := exec.CommandContext(t.Context(), "prometheus", "--web.listen-address", address,
		"--config.file", filepath.Join(folder, "prometheus.yml"), "--storage.tsdb.path", filepath.Join(folder, "data"))
	must(0, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // killed, as the test's context has ended
	return address
}

func get(ctx context.Context, address string) (string, error) {
	reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, address, nil)))
	if err != nil {
		return "", err
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	return string(body), err
}
