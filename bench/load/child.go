package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/cli"
	"github.com/usher-rec/usher/pkg/server"
)

// usherChild is the usher command.
type usherChild struct {
	Args []string `arg:""`
}

func (c *usherChild) Run(ctx context.Context) error {
	if code := cli.Run(ctx, c.Args, &cli.Console{Out: os.Stdout, Err: os.Stderr}); code != 0 {
		return fmt.Errorf("usher exited with %d", code)
	}
	return nil
}

// peerChild is a gRPC server that has the health service and nothing else.
type peerChild struct {
	Tuned bool
}

func (c *peerChild) Run(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	var options []grpc.ServerOption
	if c.Tuned {
		options = server.TransportTuning()
		go server.PaceCollector(ctx, 1<<40)
	}
	peer := grpc.NewServer(options...)
	grpc_health_v1.RegisterHealthServer(peer, health.NewServer())
	slog.New(slog.NewJSONHandler(os.Stderr, nil)).Info("listening", "grpc", listener.Addr().String())
	context.AfterFunc(ctx, peer.Stop)
	return peer.Serve(listener)
}

// child is a running server, and one connection to it without retries.
type child struct {
	usherv1.RecommenderServiceClient
	command    *exec.Cmd
	conn       *grpc.ClientConn
	GRPC, HTTP string
}

func startUsher(ctx context.Context, store string, flags ...string) (*child, error) {
	return start(ctx, append([]string{
		"usher", "serve", "--store", store, "--grpc-addr", "127.0.0.1:0", "--http-addr", "127.0.0.1:0", "--log-format", "json",
	}, flags...)...)
}

// start runs a server, and waits until it is ready.
func start(ctx context.Context, args ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{command: exec.CommandContext(ctx, self, args...)}
	log, err := c.command.StderrPipe()
	if err != nil {
		return nil, err
	}
	if err := c.command.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewScanner(log)
	if !lines.Scan() || json.Unmarshal(lines.Bytes(), c) != nil {
		c.stop()
		return nil, fmt.Errorf("the server did not start: %s", lines.Text())
	}
	go func() {
		for lines.Scan() {
			if !strings.Contains(lines.Text(), `"level":"INFO"`) {
				fmt.Fprintln(os.Stderr, lines.Text())
			}
		}
	}()
	if c.conn, err = c.dial(); err == nil {
		c.RecommenderServiceClient = usherv1.NewRecommenderServiceClient(c.conn)
		err = waitFor(ctx, 20*time.Millisecond, func() bool { return checkHealth(ctx, c.conn) == nil })
	}
	if err != nil {
		c.stop()
		return nil, fmt.Errorf("the server did not become ready: %w", err)
	}
	return c, nil
}

func (c *child) dial() (*grpc.ClientConn, error) {
	return grpc.NewClient(c.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithStaticStreamWindowSize(1<<20), grpc.WithStaticConnWindowSize(1<<24))
}

func (c *child) stop() {
	if c.conn != nil {
		_ = c.conn.Close()
	}
	_ = c.command.Process.Signal(syscall.SIGTERM)
	_ = c.command.Wait()
}

func checkHealth(ctx context.Context, conn *grpc.ClientConn) error {
	reply, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	if err == nil && reply.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return errors.New("not serving")
	}
	return err
}

func waitFor(ctx context.Context, interval time.Duration, done func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	for !done() && ctx.Err() == nil {
		time.Sleep(interval)
	}
	return ctx.Err()
}

// usage returns the server's CPU time so far, and its resident megabytes. They are zero once it has gone.
func (c *child) usage() (cpu time.Duration, megabytes float64) {
	process, err := procfs.NewProc(c.command.Process.Pid)
	if err != nil {
		return 0, 0
	}
	stat, _ := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)), float64(stat.ResidentMemory()) / 1e6
}

// peak returns the most megabytes that the server has had resident.
func (c *child) peak() float64 {
	process, err := procfs.NewProc(c.command.Process.Pid)
	if err != nil {
		return 0
	}
	status, _ := process.NewStatus()
	return float64(status.VmHWM) / 1e6
}

// series counts the series at /metrics.
func (c *child) series(ctx context.Context) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+c.HTTP+"/metrics", nil)
	if err != nil {
		return 0, err
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer reply.Body.Close() //nolint:errcheck // only read
	count, lines := 0, bufio.NewScanner(reply.Body)
	for lines.Scan() {
		if !strings.HasPrefix(lines.Text(), "#") {
			count++
		}
	}
	return count, lines.Err()
}
