package deploy_test

import (
	"context"
	"encoding/csv"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/usher-rec/usher/pkg/cli"
)

// The test binary stands in for usher when podVariable is set, so that a pod is a process that can be killed.
const (
	podVariable   = "DEPLOY_TEST_POD"
	crashVariable = "DEPLOY_TEST_CRASH"
)

func TestMain(m *testing.M) {
	if os.Getenv(podVariable) != "" {
		os.Exit(cli.Run(context.Background(), os.Args[1:], &cli.Console{Out: os.Stdout, Err: crasher(os.Getenv(crashVariable))}))
	}
	m.Run()
}

// crasher is a pattern of parts. It kills the process at its first message after the plan and one model are stored.
type crasher string

func (c crasher) Write(message []byte) (int, error) {
	if len(must(filepath.Glob(string(c)))) > 1 {
		must(0, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	return os.Stderr.Write(message)
}

func TestSpreadTrainingSurvivesKilledAndDoubledPods(t *testing.T) {
	train := append([]string{"train", "--memory", "256MiB"}, generate(t)...)
	alone, spread := t.TempDir(), t.TempDir()
	usher(t, append(train, "--store", alone)...)
	pod := func(index int) *exec.Cmd {
		args := slices.Concat(train, []string{"--store", spread, "--run", "night", "--shard", fmt.Sprint(index, "/3")})
		command := exec.CommandContext(t.Context(), must(os.Executable()), args...)
		command.Env = append(os.Environ(), podVariable+"=1")
		return command
	}

	doomed := pod(0)
	doomed.Env = append(doomed.Env, crashVariable+"="+filepath.Join(spread, "runs", "night", "*"))
	if err := doomed.Run(); err == nil || doomed.ProcessState.Exited() {
		t.Fatalf("the pod was not killed: %v", err)
	}
	var pods errgroup.Group
	for _, index := range []int{0, 1, 1, 2} {
		pods.Go(func() error {
			if out, err := pod(index).CombinedOutput(); err != nil {
				return fmt.Errorf("pod %d: %w\n%s", index, err, out)
			}
			return nil
		})
	}
	if err := pods.Wait(); err != nil {
		t.Fatal(err)
	}
	output(t, pod(2)) // a twin that starts after the end

	if history := usher(t, "snapshot", "list", "--history", "--store", spread); strings.Count(history, "\n") != 1 {
		t.Errorf("the run was not published exactly once:\n%s", history)
	}
	want, got := answers(t, alone), answers(t, spread)
	if len(got) != len(want) || len(want) < 10 {
		t.Errorf("%d models, and %d from one process", len(got), len(want))
	}
	for model := range want {
		if got[model] != want[model] || want[model] == "" {
			t.Errorf("%s answers differently", model)
		}
	}
}

// answers returns each model's predictions or lists, without the snapshot's id.
func answers(t *testing.T, store string) map[string]string {
	pairs := []byte("user,item\n")
	for n := range 150 * 20 {
		pairs = fmt.Appendf(pairs, "u%d,i%d\n", 1+n/20, 1+n*7%80)
	}
	pairsFile, snapshotID := tempFile(t, pairs), regexp.MustCompile(`"snapshot":"[^"]*"`)
	models := must(csv.NewReader(strings.NewReader(usher(t, "snapshot", "show", "--store", store, "--format", "csv"))).ReadAll())
	byModel := map[string]string{}
	for _, row := range models[1:] {
		name, kind := row[0], row[1]
		ask := []string{"similar", "--all-items"}
		switch kind {
		case "rating":
			ask = []string{"predict", "--model", name, "--pairs", pairsFile}
		case "ranking":
			ask = []string{"recommend", "--model", name, "--all-users"}
		}
		byModel[name] = snapshotID.ReplaceAllString(usher(t, append(ask, "--store", store)...), "")
	}
	return byModel
}
