package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	databaseURL = regexp.MustCompile(`(?i)^postgres(ql)?:`)
	// In any other URL, part of the password may end up in the host, the database's name or a setting,
	// all of which errors print.
	soundURL = regexp.MustCompile(`^postgres(ql)?://([^@/?#]*@)?[^@]*$`)
	keywords = regexp.MustCompile(`(^|\s)((host|dbname|service)\s*=[^/]*(\s|$)|password\s*=)`)
)

// IsDatabase reports whether the location is a PostgreSQL URL, or a connection string of keywords.
func (s Source) IsDatabase() bool {
	return databaseURL.MatchString(s.Location) || keywords.MatchString(s.Location)
}

func queryTable(ctx context.Context, source Source, visit func(*table) error) error {
	if source.Query == "" {
		return errors.New("a database can be read only through --ratings, --events or --items, with a query")
	}
	config, err := pgconn.ParseConfig(source.Location)
	if err != nil || databaseURL.MatchString(source.Location) && !soundURL.MatchString(source.Location) {
		// The parser's own error may quote the password.
		return errors.New("the PostgreSQL URL is not valid: write postgres://USER:PASSWORD@HOST:PORT/DATABASE, " +
			"percent-encode any @ / ? # or % in a value, and check the files that it names")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 30 * time.Second
	}
	config.MaxProtocolMessageBodyLen = maxRowBytes
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	defer func() { _ = conn.Close(ctx) }()
	const setUp = "BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL client_encoding = UTF8"
	if err := conn.Exec(ctx, setUp).Close(); err != nil {
		return fmt.Errorf("PostgreSQL: %w", err)
	}
	rows := &postgresRows{result: conn.ExecParams(ctx, source.Query, nil, nil, nil, nil), names: []string{}}
	for _, field := range rows.result.FieldDescriptions() {
		rows.names = append(rows.names, field.Name)
	}
	t, err := newTable(source.name(), rows)
	if err != nil {
		return err
	}
	return visit(t)
}

// postgresRows streams the result of a query, each value in its text form.
type postgresRows struct {
	result *pgconn.ResultReader
	names  []string
	cells  []string
	row    int
}

func (p *postgresRows) columns() []string { return p.names }

func (p *postgresRows) place() place { return place{"row", p.row} }

func (p *postgresRows) format() string { return "read-only" }

func (p *postgresRows) next() ([]string, error) {
	if !p.result.NextRow() {
		if _, err := p.result.Close(); err != nil {
			return nil, err
		}
		return nil, io.EOF
	}
	p.row++
	p.cells = p.cells[:0]
	for _, value := range p.result.Values() {
		p.cells = append(p.cells, trim(string(value)))
	}
	return p.cells, nil
}
