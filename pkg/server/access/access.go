// Package access decides who may call: bearer tokens, TLS and client certificates, all reloaded from
// disk. Credentials are checked on each call, so health checks and metrics can do without them.
package access

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// Options name the files that hold credentials. A caller needs each kind that is set.
type Options struct {
	TokenFile         string
	CertFile, KeyFile string
	ClientCAFile      string
	// AllowAnonymous lets a server with neither tokens nor a client CA listen beyond loopback.
	AllowAnonymous bool
}

// Check finds options that contradict each other.
func (o Options) Check() error {
	switch {
	case (o.CertFile == "") != (o.KeyFile == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case o.ClientCAFile != "" && o.CertFile == "":
		return errors.New("--tls-client-ca needs --tls-cert and --tls-key")
	case o.AllowAnonymous && o.needsCredentials():
		return errors.New("--allow-anonymous contradicts --token-file and --tls-client-ca")
	}
	return nil
}

func (o Options) needsCredentials() bool { return o.TokenFile != "" || o.ClientCAFile != "" }

func (o Options) loopbackOnly() bool { return !o.needsCredentials() && !o.AllowAnonymous }

// ErrExposed is the refusal to listen beyond loopback without credentials.
var ErrExposed = errors.New("answers reveal what people like, so listening beyond loopback needs " +
	"--token-file or --tls-client-ca, or else --allow-anonymous")

// Guard holds the current credentials. It is safe for concurrent use.
type Guard struct {
	options Options
	// Tokens are kept as hashes, so that the time a look-up takes says nothing about them.
	tokens      atomic.Pointer[map[[sha256.Size]byte]bool]
	certificate atomic.Pointer[tls.Certificate]
	authorities atomic.Pointer[Authorities]
}

// New reads the files. Any that is missing, empty or malformed is an error.
func New(options Options) (*Guard, error) {
	if err := options.Check(); err != nil {
		return nil, err
	}
	g := &Guard{options: options}
	return g, g.Reload()
}

// Reload reads the files again. What cannot be read keeps its last good value.
func (g *Guard) Reload() error {
	return errors.Join(g.reloadTokens(), g.reloadCertificate(), g.reloadAuthorities())
}

func (g *Guard) reloadTokens() error {
	if g.options.TokenFile == "" {
		return nil
	}
	tokens, err := ReadTokens(g.options.TokenFile)
	if err != nil {
		return err
	}
	hashes := map[[sha256.Size]byte]bool{}
	for _, token := range tokens {
		hashes[sha256.Sum256([]byte(token))] = true
	}
	g.tokens.Store(&hashes)
	return nil
}

func (g *Guard) reloadCertificate() error {
	if g.options.CertFile == "" {
		return nil
	}
	certificate, err := ReadKeyPair(g.options.CertFile, g.options.KeyFile)
	if err == nil {
		g.certificate.Store(&certificate)
	}
	return err
}

func (g *Guard) reloadAuthorities() error {
	if g.options.ClientCAFile == "" {
		return nil
	}
	authorities, err := ReadAuthorities(g.options.ClientCAFile)
	if err == nil {
		g.authorities.Store(authorities)
	}
	return err
}

// TLS returns the config for a listener that speaks the given protocols, or nil for plaintext.
func (g *Guard) TLS(protocols ...string) *tls.Config {
	if g.options.CertFile == "" {
		return nil
	}
	return &tls.Config{
		MinVersion: tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
			config := &tls.Config{
				MinVersion: tls.VersionTLS12, NextProtos: protocols, Certificates: []tls.Certificate{*g.certificate.Load()},
			}
			if authorities := g.authorities.Load(); authorities != nil {
				config.ClientAuth, config.ClientCAs = tls.VerifyClientCertIfGiven, authorities.Pool
			}
			return config, nil
		},
	}
}

// CheckAddress reports whether it is safe to listen on an address.
func (g *Guard) CheckAddress(address *net.TCPAddr) error {
	if g.options.loopbackOnly() && !address.IP.IsLoopback() {
		return fmt.Errorf("%s: %w", address, ErrExposed)
	}
	return nil
}

// AllowsHost reports whether to answer an HTTP request with this Host. A server that relies on
// loopback alone must not answer a web page whose own name has been pointed at 127.0.0.1.
func (g *Guard) AllowsHost(host string) bool {
	if !g.options.loopbackOnly() {
		return true
	}
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// NeedsCredentials reports whether Allow can refuse.
func (g *Guard) NeedsCredentials() bool { return g.options.needsCredentials() }

var (
	errToken       = errors.New(`a valid token is needed, as the header "authorization: Bearer TOKEN"`)
	errCertificate = errors.New("a valid client certificate is needed")
)

// Allow checks one call, given its authorization headers and its connection's verified chains.
func (g *Guard) Allow(authorization []string, chains [][]*x509.Certificate) error {
	if authorities := g.authorities.Load(); authorities != nil {
		// A connection can outlive its certificate, or the trust in its authority.
		stillValid := func(chain []*x509.Certificate) bool {
			return authorities.holds(chain[len(chain)-1]) && time.Now().Before(chain[0].NotAfter)
		}
		if !slices.ContainsFunc(chains, stillValid) {
			return errCertificate
		}
	}
	if tokens := g.tokens.Load(); tokens != nil {
		if len(authorization) != 1 {
			return errToken
		}
		scheme, token, _ := strings.Cut(authorization[0], " ")
		if !strings.EqualFold(scheme, "Bearer") || !(*tokens)[sha256.Sum256([]byte(strings.TrimSpace(token)))] {
			return errToken
		}
	}
	return nil
}
