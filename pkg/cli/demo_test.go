package cli_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/cli"
)

func TestTheCommandsThatDemoPrintsWork(t *testing.T) {
	t.Setenv("USHER_RATINGS", "the user's own file, which the demo must leave alone")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	messages, printed := io.Pipe()
	exit := make(chan int, 1)
	go func() {
		defer func() { _ = printed.Close() }()
		exit <- cli.Run(ctx, []string{"demo", "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0"}, &cli.Console{Out: io.Discard, Err: printed})
	}()

	query, tried := regexp.MustCompile(` ((?:recommend|predict|similar) --server .*)`), 0
	for lines := bufio.NewScanner(messages); lines.Scan(); {
		t.Log(lines.Text())
		if command := query.FindStringSubmatch(lines.Text()); command != nil {
			var out bytes.Buffer
			code := cli.Run(ctx, strings.Fields(command[1]), &cli.Console{Out: &out, Err: &out})
			if tried++; code != 0 || !strings.Contains(out.String(), `"source":"personalised"`) {
				t.Errorf("%s exited with %d: %s", command[1], code, &out)
			}
		}
		if strings.Contains(lines.Text(), " train --ratings ") {
			stop()
		}
	}
	if code := <-exit; code != 0 || tried != 3 {
		t.Errorf("the demo exited with %d, after %d queries", code, tried)
	}
}
