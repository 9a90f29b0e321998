// Package testenv finds what some tests need from outside the repository: servers, programs, and
// public data sets that may not be redistributed.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
)

// Data returns a file under the folder of real data sets.
func Data(t testing.TB, name string) string {
	t.Helper()
	return filepath.Join(Setting(t, "USHER_TEST_DATA"), name)
}

// Setting returns an environment variable that points at something outside the repository. If it is
// unset the test is skipped, unless USHER_TEST_FULL is set, as it is in CI: then the test fails.
func Setting(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		if os.Getenv("USHER_TEST_FULL") != "" {
			t.Fatalf("%s is not set", name)
		}
		t.Skipf("%s is not set", name)
	}
	return value
}
