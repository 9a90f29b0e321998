// Package cli is the usher command, one file a subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/usher-rec/usher/pkg/compute/kernel"
)

// Console is where a command reads and writes: results go to Out, and all else to Err.
type Console struct {
	In       io.Reader
	Out, Err io.Writer
}

// Each command has a method Run, which may take a context.Context and a *Console.
type commands struct {
	Demo       demoCommand       `cmd:"" help:"Generate data, train, and serve it."`
	Train      trainCommand      `cmd:"" help:"Fit models and publish a snapshot."`
	Serve      serveCommand      `cmd:"" help:"Answer gRPC and HTTP calls from a store."`
	Health     healthCommand     `cmd:"" help:"Exit 0 if a server is ready."`
	Predict    predictCommand    `cmd:"" help:"Predict ratings."`
	Recommend  recommendCommand  `cmd:"" help:"List the best items for users."`
	Similar    similarCommand    `cmd:"" help:"List the items most like others."`
	Evaluate   evaluateCommand   `cmd:"" help:"Measure models on held-out rows."`
	Tune       tuneCommand       `cmd:"" help:"Search for options, and write a config file for train."`
	Study      studyCommand      `cmd:"" help:"Run a published experiment on your data."`
	Snapshot   snapshotCommand   `cmd:"" help:"Inspect, move and roll back snapshots."`
	Models     modelsCommand     `cmd:"" help:"List the models and their options."`
	Generate   generateCommand   `cmd:"" help:"Write synthetic ratings and items."`
	Version    versionCommand    `cmd:"" help:"Print the version."`
	Completion completionCommand `cmd:"" help:"Print a script that completes commands in a shell."`

	Threads uint `help:"Use at most this many cores. The default is all that the process may use." placeholder:"N"`
}

// Exit codes, besides 0 for success.
const (
	exitFailure = 1
	exitUsage   = 2
	exitRefused = 3
)

// exitError is an error with an exit code other than exitFailure.
type exitError struct {
	error
	code int
}

func (e exitError) Unwrap() error { return e.error }

func usageError(err error) error { return exitError{err, exitUsage} }

// Run runs one command line, without the program's name, and returns the exit code. Cancelling ctx
// asks the command to stop cleanly.
func Run(ctx context.Context, args []string, console *Console) int {
	err := run(ctx, args, console, kong.DefaultEnvars("USHER"))
	if err == nil {
		return 0
	}
	fmt.Fprintln(console.Err, "usher:", withoutPasswords(err.Error(), args))
	if coded, ok := errors.AsType[exitError](err); ok {
		return coded.code
	}
	return exitFailure
}

// passwords finds the secret part of a connection string.
var passwords = regexp.MustCompile(`://[^:@]*(:.+@)|(password\s*=.+)`)

// withoutPasswords guards against a connection string given in the wrong place, which an error would quote.
func withoutPasswords(message string, args []string) string {
	for _, arg := range args {
		for _, match := range passwords.FindAllStringSubmatch(arg, -1) {
			secret := match[1] + match[2]
			message = strings.NewReplacer(secret, "…", strings.Trim(strconv.Quote(secret), `"`), "…").Replace(message)
		}
	}
	return message
}

func run(ctx context.Context, args []string, console *Console, options ...kong.Option) error {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	var root commands
	helped := false
	parser, err := kong.New(&root, append(options,
		kong.Name("usher"), kong.Description("A recommendation service: train on ratings, publish a snapshot, serve it."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.Writers(console.Out, console.Err), kong.Exit(func(int) { helped = true }),
		kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(console),
		trainVars(), generateVars(), serveVars(), snapshotVars(), evaluateVars(),
	)...)
	if err != nil {
		return err
	}
	command, err := parser.Parse(args)
	if helped {
		return nil
	}
	if err != nil {
		return usageError(err)
	}
	if err := kernel.CheckLimit(); err != nil {
		return usageError(err)
	}
	if root.Threads > 0 {
		runtime.GOMAXPROCS(int(min(root.Threads, uint(runtime.NumCPU()))))
	}
	return command.Run()
}
