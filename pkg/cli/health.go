package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

// healthCommand shares its flags, and so their variables, with serve: in a container it needs none.
type healthCommand struct {
	HTTPAddr string        `default:"${serve_http_addr}" help:"The server's HTTP address."`
	TLSCert  string        `placeholder:"FILE" help:"As given to serve: when set, ask over TLS."`
	Timeout  time.Duration `default:"3s" help:"How long to wait for the answer."`
}

func (c *healthCommand) Run(ctx context.Context, console *Console) error {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	scheme := "http://"
	if c.TLSCert != "" {
		scheme = "https://"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, scheme+c.HTTPAddr+"/readyz", nil)
	if err != nil {
		return usageError(err)
	}
	// Like the kubelet's probes: nothing secret is sent, and a certificate seldom names loopback.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return fmt.Errorf("no answer from %s: %w", request.URL, err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(reply.Body, 200)) // the status is enough without it
		return fmt.Errorf("%s answered %d: %q", request.URL, reply.StatusCode, strings.TrimSpace(string(reason)))
	}
	_, err = fmt.Fprintln(console.Out, "ready")
	return err
}
