package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/client"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/server/access"
	"github.com/usher-rec/usher/pkg/service"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// backendFlags say who answers: a snapshot loaded into this process, or a server.
type backendFlags struct {
	Store    string `group:"Source" placeholder:"URL" help:"Answer from this store, or snapshot file."`
	Channel  string `group:"Source" default:"${default_channel}" help:"The store's channel."`
	Snapshot string `group:"Source" placeholder:"ID" help:"Answer from this snapshot. With --server, fail if any other answers."`

	Server     string        `group:"Source" placeholder:"ADDR" help:"Ask the gRPC server at this host:port."`
	Timeout    time.Duration `group:"Source" default:"30s" help:"The deadline of each call to the server."`
	TokenFile  string        `group:"Source" placeholder:"FILE" help:"Send the first token of this file."`
	TLS        bool          `group:"Source" help:"Use TLS, trusting the system's authorities."`
	ServerCA   string        `group:"Source" placeholder:"FILE" help:"Use TLS, trusting these authorities."`
	ClientCert string        `group:"Source" placeholder:"FILE" and:"client" help:"Use TLS, showing this certificate."`
	ClientKey  string        `group:"Source" placeholder:"FILE" and:"client" help:"The key of --client-cert."`
}

// backend is the API, wherever it is answered.
type backend struct {
	usherv1.RecommenderServiceClient
	close       func()
	snapshotID  string // empty for any
	sourceNames []string
}

func (f *backendFlags) openBackend(ctx context.Context) (*backend, error) {
	b := &backend{close: func() {}, snapshotID: f.Snapshot, sourceNames: service.SourceNames()}
	// A container often has USHER_STORE set for its server, and --server then wins over it.
	fromStore := f.Store != "" && (f.Server == "" || !isExported(f.Store))
	if !exactlyOne(fromStore, f.Server != "") {
		return nil, usageError(errors.New("give one of --store and --server"))
	}
	if fromStore {
		e, err := f.loadEngine(ctx)
		if err != nil {
			return nil, err
		}
		b.RecommenderServiceClient = service.New(func() *engine.Engine { return e }).Client()
		return b, nil
	}
	options, err := f.clientOptions()
	if err != nil {
		return nil, err
	}
	remote, err := client.New(f.Server, options)
	if err != nil {
		return nil, usageError(err)
	}
	b.RecommenderServiceClient, b.close = remote, func() { _ = remote.Close() }
	return b, nil
}

func (f *backendFlags) loadEngine(ctx context.Context) (*engine.Engine, error) {
	from, err := openChannel(f.Store, f.Channel)
	if err != nil {
		return nil, err
	}
	var snap *snapshot.Snapshot
	if f.Snapshot != "" {
		snap, err = from.Named(ctx, f.Snapshot)
	} else {
		snap, err = from.Current(ctx, f.Channel)
	}
	if err != nil {
		return nil, err
	}
	return engine.New(snap)
}

func (f *backendFlags) clientOptions() (client.Options, error) {
	options := client.Options{Timeout: f.Timeout}
	if f.TokenFile != "" {
		tokens, err := access.ReadTokens(f.TokenFile)
		if err != nil {
			return options, err
		}
		options.Token = tokens[0]
	}
	if f.TLS || f.ServerCA != "" || f.ClientCert != "" {
		options.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if f.ServerCA != "" {
		authorities, err := access.ReadAuthorities(f.ServerCA)
		if err != nil {
			return options, err
		}
		options.TLS.RootCAs = authorities.Pool
	}
	if f.ClientCert != "" {
		certificate, err := access.ReadKeyPair(f.ClientCert, f.ClientKey)
		if err != nil {
			return options, err
		}
		options.TLS.Certificates = []tls.Certificate{certificate}
	}
	return options, nil
}

// check words a call's error for the command line, and holds its reply to --snapshot.
func (b *backend) check(reply interface{ GetSnapshotId() string }, err error) error {
	if failure := status.Convert(err); err != nil {
		err = fmt.Errorf("%s: %s", failure.Code(), failure.Message())
		if failure.Code() == codes.InvalidArgument {
			return usageError(err)
		}
		return err
	}
	if id := reply.GetSnapshotId(); b.snapshotID != "" && id != b.snapshotID {
		return fmt.Errorf("the answer came from snapshot %s, not %s", id, b.snapshotID)
	}
	return nil
}

// eachID calls each for every user or item of the snapshot, in byte order.
func (b *backend) eachID(ctx context.Context, kind usherv1.IdKind, each func(id string) error) error {
	for after, more := "", true; more; {
		reply, err := b.ListIds(ctx, &usherv1.ListIdsRequest{Kind: kind, AfterId: after})
		if err := b.check(reply, err); err != nil {
			return err
		}
		for _, after = range reply.GetIds() {
			if err := each(after); err != nil {
				return err
			}
		}
		more = reply.GetMore()
	}
	return nil
}

func (b *backend) sourceCell(source usherv1.Source) cell {
	if source < 0 || int(source) >= len(b.sourceNames) { // from a newer server
		return textCell(source.String())
	}
	return textCell(b.sourceNames[source])
}
