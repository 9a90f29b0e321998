package access

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadTokens reads a file with one token a line. Blank lines, and those that start with #, are skipped.
func ReadTokens(path string) ([]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("token file: %w", err)
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, fmt.Errorf("token file %s: %w", path, err)
	}
	var tokens []string
	for i, line := range strings.Split(string(content), "\n") {
		token := strings.TrimSpace(line)
		if token == "" || token[0] == '#' {
			continue
		}
		if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, fmt.Errorf("token file %s line %d: a token must be printable ASCII, with no spaces", path, i+1)
		}
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("token file %s holds no token", path)
	}
	return tokens, nil
}

// ReadKeyPair reads a PEM certificate chain and its key.
func ReadKeyPair(certFile, keyFile string) (tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return certificate, fmt.Errorf("certificate %s with key %s: %w", certFile, keyFile, err)
	}
	return certificate, nil
}

// Authorities are the certificates that may vouch for a peer.
type Authorities struct {
	Pool *x509.CertPool
	list []*x509.Certificate
}

// ReadAuthorities reads a PEM file of one or more certificates.
func ReadAuthorities(path string) (*Authorities, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("CA file: %w", err)
	}
	a := &Authorities{Pool: x509.NewCertPool()}
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("CA file %s, block %d: %w", path, len(a.list)+1, err)
		}
		a.Pool.AddCert(certificate)
		a.list = append(a.list, certificate)
	}
	if len(a.list) == 0 {
		return nil, fmt.Errorf("CA file %s holds no PEM certificate", path)
	}
	return a, nil
}

func (a *Authorities) holds(certificate *x509.Certificate) bool {
	return slices.ContainsFunc(a.list, certificate.Equal)
}
