package store

import (
	"context"
	"io"
	"time"

	"golang.org/x/time/rate"
)

// At full speed a reload would take a whole core from the calls. This pace takes about a fifth of
// one, in pieces that no call waits long behind.
const (
	reloadBytesPerSecond = 128 << 20
	reloadPieceBytes     = 256 << 10
)

// Rest goes between the steps of a reload, so that the calls that queued behind one clear before the next.
func Rest() { time.Sleep(5 * time.Millisecond) }

type pacedReader struct {
	ctx     context.Context
	from    io.Reader
	limiter *rate.Limiter
}

func paced(ctx context.Context, from io.Reader) io.Reader {
	return pacedReader{ctx, from, rate.NewLimiter(reloadBytesPerSecond, reloadPieceBytes)}
}

func (r pacedReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p[:min(len(p), reloadPieceBytes)])
	if err != nil {
		return n, err
	}
	return n, r.limiter.WaitN(r.ctx, n)
}
