package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"time"

	"github.com/alecthomas/kong"
	"github.com/dustin/go-humanize"

	"github.com/usher-rec/usher/pkg/server"
	"github.com/usher-rec/usher/pkg/server/access"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/store"
)

type serveCommand struct {
	Store        string        `required:"" placeholder:"URL" help:"A folder, a snapshot file, file://… or s3://…."`
	Channel      string        `default:"${default_channel}" help:"The channel to follow."`
	Poll         time.Duration `default:"${serve_poll}" help:"The time between looks at the store."`
	LoadDeadline time.Duration `default:"${serve_load_deadline}" help:"The longest that loading one snapshot may take."`
	MemoryLimit  string        `placeholder:"SIZE" help:"The memory to stay within, such as 2GiB. The default is the container's or the machine's."`
	GRPCAddr     string        `name:"grpc-addr" default:"${serve_grpc_addr}" help:"Where to listen for gRPC."`
	HTTPAddr     string        `default:"${serve_http_addr}" help:"Where to listen for /v1, /metrics, /healthz and /readyz."`

	TokenFile      string `group:"Access" placeholder:"FILE" help:"Require one of these bearer tokens, one a line."`
	TLSCert        string `group:"Access" placeholder:"FILE" help:"Use TLS on both ports, with this PEM certificate chain."`
	TLSKey         string `group:"Access" placeholder:"FILE" help:"The key of --tls-cert."`
	TLSClientCA    string `group:"Access" placeholder:"FILE" help:"Require a client certificate from one of these authorities."`
	AllowAnonymous bool   `group:"Access" help:"Listen beyond loopback without credentials."`
	Pprof          bool   `group:"Access" help:"Serve /debug/pprof/ to callers with credentials."`

	MaxWait          time.Duration `group:"Running" default:"${serve_max_wait}" help:"Refuse a call that would wait longer than this for a core."`
	MaxConnectionAge time.Duration `group:"Running" default:"${serve_max_connection_age}" help:"Make gRPC clients reconnect this often, so that they find new replicas. 0 for never."`
	DrainDelay       time.Duration `group:"Running" default:"${serve_drain_delay}" help:"On SIGTERM, turn unready but go on answering for this long."`
	StopTimeout      time.Duration `group:"Running" default:"${serve_stop_timeout}" help:"Then wait this long for the calls in flight."`
	LogFormat        string        `group:"Running" enum:"text,json" default:"text" help:"text (key=value) or json."`
	LogLevel         slog.Level    `group:"Running" default:"info" help:"debug, info, warn or error."`
}

// serveVars are the defaults that the flags of serve, and of the commands that ask it, refer to.
func serveVars() kong.Vars {
	options, following := server.DefaultOptions(), store.DefaultFollowOptions()
	return kong.Vars{
		"serve_poll":          following.Poll.String(),
		"serve_load_deadline": following.Deadline.String(),
		"serve_grpc_addr":     options.GRPCAddr, "serve_http_addr": options.HTTPAddr,
		"serve_max_wait": options.MaxWait.String(), "serve_max_connection_age": options.MaxConnectionAge.String(),
		"serve_drain_delay": options.DrainDelay.String(), "serve_stop_timeout": options.StopTimeout.String(),
		"default_count": strconv.Itoa(service.DefaultCount),
	}
}

// Validate is called by the parser.
func (c *serveCommand) Validate() error {
	if min(c.Poll, c.LoadDeadline, c.MaxWait, c.StopTimeout) <= 0 {
		return errors.New("--poll, --load-deadline, --max-wait and --stop-timeout must be above zero")
	}
	if min(c.MaxConnectionAge, c.DrainDelay) < 0 {
		return errors.New("--max-connection-age and --drain-delay cannot be negative")
	}
	return c.access().Check()
}

func (c *serveCommand) access() access.Options {
	return access.Options{
		TokenFile: c.TokenFile, CertFile: c.TLSCert, KeyFile: c.TLSKey, ClientCAFile: c.TLSClientCA,
		AllowAnonymous: c.AllowAnonymous,
	}
}

func (c *serveCommand) logger(console *Console) *slog.Logger {
	options := &slog.HandlerOptions{Level: c.LogLevel}
	if c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(console.Err, options))
	}
	return slog.New(slog.NewTextHandler(console.Err, options))
}

func (c *serveCommand) following(log *slog.Logger) (store.FollowOptions, error) {
	options := store.DefaultFollowOptions()
	options.Channel, options.Poll, options.Deadline, options.Log = c.Channel, c.Poll, c.LoadDeadline, log
	if c.MemoryLimit != "" {
		limit, err := humanize.ParseBytes(c.MemoryLimit)
		if err != nil || limit < 1<<20 {
			return options, usageError(fmt.Errorf("--memory-limit %q is not a size such as 2GiB", c.MemoryLimit))
		}
		options.MemoryLimit = int64(min(limit, uint64(options.MemoryLimit)))
	}
	return options, nil
}

func (c *serveCommand) Run(ctx context.Context, console *Console) error {
	log := c.logger(console)
	from, err := openChannel(c.Store, c.Channel)
	if err != nil {
		return err
	}
	following, err := c.following(log)
	if err != nil {
		return err
	}
	s, err := server.Listen(server.Options{
		GRPCAddr: c.GRPCAddr, HTTPAddr: c.HTTPAddr, Access: c.access(), Profiling: c.Pprof, Log: log,
		MaxWait: c.MaxWait, MaxConnectionAge: c.MaxConnectionAge, DrainDelay: c.DrainDelay, StopTimeout: c.StopTimeout,
	})
	if errors.Is(err, access.ErrExposed) {
		return usageError(err)
	}
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go server.PaceCollector(ctx, following.MemoryLimit)
	s.Follow(from, following)
	return s.Serve(ctx)
}
