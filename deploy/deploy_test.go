// Package deploy_test checks the chart, the alerts, the dashboard and spread training as far as that
// takes no cluster. deploy/e2e/run does the rest.
package deploy_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/usher-rec/usher/internal/testenv"
	"github.com/usher-rec/usher/pkg/cli"
)

const chart = "helm/usher"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func usher(t *testing.T, args ...string) string {
	t.Helper()
	var out, messages bytes.Buffer
	if code := cli.Run(t.Context(), args, &cli.Console{Out: &out, Err: &messages}); code != 0 {
		t.Fatalf("usher %v exited with %d: %s", args, code, &messages)
	}
	return out.String()
}

// tool prepares another project's program, or skips the test.
func tool(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	testenv.Setting(t, "USHER_TEST_TOOLS")
	return exec.CommandContext(t.Context(), name, args...)
}

func output(t *testing.T, command *exec.Cmd) []byte {
	t.Helper()
	var messages bytes.Buffer
	command.Stderr = &messages
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", command, err, out, &messages)
	}
	return out
}

func tempFile(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	must(0, os.WriteFile(path, content, 0o600))
	return path
}

// generate makes small data, and returns the flags that read it.
func generate(t *testing.T) []string {
	folder := t.TempDir()
	usher(t, "generate", "--output", folder, "--users", "150", "--items", "80", "--ratings", "4000")
	return []string{"--ratings", filepath.Join(folder, "ratings.csv"), "--items", filepath.Join(folder, "items.csv")}
}
