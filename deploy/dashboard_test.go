package deploy_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/cli"
	"github.com/usher-rec/usher/pkg/client"
)

func TestDashboardAndAlertsFindDataInPrometheus(t *testing.T) {
	testenv.Setting(t, "USHER_TEST_TOOLS")
	server := serve(t)
	prometheus := startPrometheus(t, server.HTTP)
	caller := must(client.New(server.GRPC, client.Options{}))
	defer caller.Close() //nolint:errcheck // the test is over

	missing := map[string]error{}
	for _, query := range append(dashboardQueries(t), alertSelectors()...) {
		missing[query] = errors.New("never asked")
	}
	for deadline := time.Now().Add(2 * time.Minute); len(missing) > 0 && time.Now().Before(deadline); time.Sleep(250 * time.Millisecond) {
		callEveryMethod(t, caller)
		for query := range missing {
			if missing[query] = hasData(prometheus, query); missing[query] == nil {
				delete(missing, query)
			}
		}
	}
	for query, err := range missing {
		t.Errorf("%s: %v", query, err)
	}
}

// dashboardQueries returns what the panels and the variables ask, filled in as Grafana would.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	must(0, json.Unmarshal(must(os.ReadFile(chart+"/files/dashboard.json")), &dashboard))
	fill := strings.NewReplacer("$job", "usher", "$namespace", "shop", "$__rate_interval", "1m")
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(fill.Replace(variable.Query), `$1 unless on ($2) vector(1)`))
		}
	}
	for _, panel := range dashboard.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("panel %q asks nothing", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, fill.Replace(target.Expr))
		}
	}
	t.Logf("%d queries", len(queries))
	return queries
}

// alertSelectors returns the server's series that the alerts read. Their own cases make those up,
// and so would not notice a metric that was renamed.
func alertSelectors() (selectors []string) {
	selector := regexp.MustCompile(`usher_\w+\{[^}]*\}`)
	for _, r := range alertRules() {
		selectors = append(selectors, selector.FindAllString(r.Expr, -1)...)
	}
	return selectors
}

func callEveryMethod(t *testing.T, caller *client.Client) {
	ctx := t.Context()
	for _, user := range []string{"u1", "u2", "stranger"} {
		must(caller.Recommend(ctx, &usherv1.RecommendRequest{UserId: user}))
		must(caller.Predict(ctx, &usherv1.PredictRequest{UserId: user, ItemIds: []string{"i1", "i2"}}))
		must(caller.MeasureError(ctx, &usherv1.MeasureErrorRequest{
			Ratings: []*usherv1.ObservedRating{{UserId: user, ItemId: "i3", Rating: new(float32(4))}},
		}))
	}
	must(caller.SimilarItems(ctx, &usherv1.SimilarItemsRequest{ItemIds: []string{"i1"}}))
}

func hasData(prometheus, query string) error {
	reply, err := http.PostForm("http://"+prometheus+"/api/v1/query", url.Values{"query": {query}})
	if err != nil {
		return err
	}
	defer reply.Body.Close() //nolint:errcheck // only read
	var answer struct {
		Error string
		Data  struct {
			Result []struct{ Value [2]json.RawMessage } // a time and a number
		}
	}
	if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil {
		return err
	}
	for _, series := range answer.Data.Result {
		if string(series.Value[1]) != `"NaN"` {
			return nil
		}
	}
	return fmt.Errorf("no data %s", answer.Error)
}

type addresses struct{ GRPC, HTTP string }

func serve(t *testing.T) (server addresses) {
	store := t.TempDir()
	usher(t, append([]string{"train", "--store", store, "--preset", "fast"}, generate(t)...)...)
	log, logWriter := io.Pipe()
	exited := make(chan int)
	go func() {
		code := cli.Run(t.Context(), []string{
			"serve", "--store", store, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0", "--log-format", "json", "--drain-delay", "0s",
		}, &cli.Console{Err: logWriter})
		_ = logWriter.Close()
		exited <- code
	}()
	t.Cleanup(func() { <-exited })
	for lines := bufio.NewScanner(log); lines.Scan() && !strings.Contains(lines.Text(), "serving a snapshot"); {
		must(0, json.Unmarshal(lines.Bytes(), &server))
	}
	go io.Copy(io.Discard, log) //nolint:errcheck // ends with the server
	return server
}

func startPrometheus(t *testing.T, target string) (address string) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	address = free.Addr().String()
	must(0, free.Close())
	config := tempFile(t, fmt.Appendf(nil,
		`scrape_configs: [{job_name: usher, scrape_interval: 1s, static_configs: [{targets: [%q], labels: {namespace: shop}}]}]`, target))
	command := tool(t, "prometheus", "--web.listen-address", address, "--config.file", config, "--storage.tsdb.path", t.TempDir())
	must(0, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // killed, as the test's context has ended
	return address
}
