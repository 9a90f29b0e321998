// Package client connects to Usher servers. It adds to the generated client what every caller needs:
// round-robin balancing, a deadline, retries that back off when servers are failing, and credentials.
package client

import (
	"context"
	"crypto/tls"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
)

// DefaultTimeout is the longest that a call may take, retries included, unless Options say otherwise.
const DefaultTimeout = 5 * time.Second

// maxReplyBytes leaves room for the longest list with long ids, titles and reasons.
const maxReplyBytes = 256 << 20

// serviceConfig retries UNAVAILABLE on the next replica, and stops retrying while more than about a
// tenth of calls fail, so that retries do not add to an overload.
const serviceConfig = `{
	"loadBalancingConfig": [{"round_robin": {}}],
	"methodConfig": [{
		"name": [{"service": "usher.v1.RecommenderService"}],
		"timeout": "%.9fs",
		"retryPolicy": {
			"maxAttempts": 4, "retryableStatusCodes": ["UNAVAILABLE"],
			"initialBackoff": "0.01s", "maxBackoff": "0.25s", "backoffMultiplier": 4
		}
	}],
	"retryThrottling": {"maxTokens": 200, "tokenRatio": 0.1}
}`

// Options configure a client. The zero value suits a server on loopback.
type Options struct {
	// Token is sent with every call. Without TLS, whoever can read the network can read it.
	Token string
	// TLS is nil for plaintext. An empty config trusts the system's authorities.
	TLS *tls.Config
	// Timeout bounds each call; a context's earlier deadline wins. Zero means DefaultTimeout.
	Timeout time.Duration
	// DialOptions are applied last.
	DialOptions []grpc.DialOption
}

// Client is safe for concurrent use. Make one and keep it.
type Client struct {
	usherv1.RecommenderServiceClient
	conn *grpc.ClientConn
}

// New returns a client for a gRPC target, such as "usher-headless:8980". Calls are spread over all
// the addresses that the name resolves to. It connects on first use.
func New(target string, options Options) (*Client, error) {
	if options.Timeout < 0 {
		return nil, fmt.Errorf("the timeout %v is negative", options.Timeout)
	}
	if options.Timeout == 0 {
		options.Timeout = DefaultTimeout
	}
	transport := insecure.NewCredentials()
	if options.TLS != nil {
		transport = credentials.NewTLS(options.TLS)
	}
	dial := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDisableServiceConfig(), // none from DNS
		grpc.WithDefaultServiceConfig(fmt.Sprintf(serviceConfig, options.Timeout.Seconds())),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxReplyBytes)),
	}
	if options.Token != "" {
		dial = append(dial, grpc.WithPerRPCCredentials(bearer{"authorization": "Bearer " + options.Token}))
	}
	conn, err := grpc.NewClient(target, append(dial, options.DialOptions...)...)
	if err != nil {
		return nil, fmt.Errorf("server %q: %w", target, err)
	}
	return &Client{usherv1.NewRecommenderServiceClient(conn), conn}, nil
}

// Close ends the client's connections and its calls in flight.
func (c *Client) Close() error { return c.conn.Close() }

// bearer is the metadata that carries a token.
type bearer map[string]string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return b, nil
}

// RequireTransportSecurity is false because many clusters encrypt below gRPC.
func (bearer) RequireTransportSecurity() bool { return false }
