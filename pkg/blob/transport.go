package blob

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
)

// newTransport returns the S3 client's usual transport, except that a request fails once its
// connection falls silent. No deadline on a whole request could suit objects of every size.
func newTransport(secure bool, silence time.Duration) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: silence}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return impatientConn{conn, silence}, nil
	}
	transport.IdleConnTimeout = silence / 2
	return transport, nil
}

// impatientConn puts off one deadline for both directions, because the reply to an upload is being
// awaited all the while that the upload is sent.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence)) // it fails only if the read will too
	return c.Conn.Read(p)
}

func (c impatientConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.silence))
	return c.Conn.Write(p)
}
