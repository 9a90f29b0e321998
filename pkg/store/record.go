package store

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/usher-rec/usher/pkg/snapshot"
)

// Action is what a record does.
type Action string

// The actions. The first four point a channel at a snapshot.
const (
	Published  Action = "published"   // it passed the gate
	Refreshed  Action = "refreshed"   // it is the current snapshot under a new items file, and passed the gate
	Promoted   Action = "promoted"    // someone chose it, so the gate compares with nothing older
	RolledBack Action = "rolled-back" // someone went back to it, which holds the channel
	Refused    Action = "refused"     // it is stored, but failed the gate
	Withheld   Action = "withheld"    // it is stored, but the channel was held
	Retired    Action = "retired"     // files may be deleted, and never named again
)

// Points reports whether the action points its channel at its snapshot.
func (a Action) Points() bool {
	return a == Published || a == Refreshed || a == Promoted || a == RolledBack
}

// Record is one step in a store's history.
type Record struct {
	Number int `json:"number"`
	// Operation is random. By it a writer knows its own record when the reply was lost.
	Operation string `json:"operation"`
	// Store is the first record's Operation. It changes when a store is emptied and used again.
	Store    string    `json:"store"`
	Time     time.Time `json:"time"`
	Action   Action    `json:"action"`
	Reason   string    `json:"reason,omitempty"`
	Channel  string    `json:"channel,omitempty"`
	Snapshot Entry     `json:"snapshot,omitzero"`
	Files    []string  `json:"files,omitempty"` // those retired
}

// Entry identifies a stored snapshot, with what the gate needs to know of it once it is pruned.
type Entry struct {
	ID     string `json:"id"`
	File   string `json:"file"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`

	Recipe string               `json:"recipe"`
	Data   snapshot.DataSummary `json:"data"`
	Models []string             `json:"models"`
	// Predict and Recommend are the figures of the two default models.
	Predict   snapshot.Figures `json:"predict,omitzero"`
	Recommend snapshot.Figures `json:"recommend,omitzero"`
}

// describe returns the parts of an entry that do not depend on where the snapshot is stored.
func describe(m *snapshot.Manifest) Entry {
	predict, _ := m.Model(m.Defaults.Predict)
	recommend, _ := m.Model(m.Defaults.Recommend)
	e := Entry{ID: m.ID, Recipe: m.Recipe, Data: m.Data, Predict: predict.Figures, Recommend: recommend.Figures}
	for _, info := range m.Models {
		e.Models = append(e.Models, info.Name)
	}
	return e
}

const (
	recordFolder   = "records/"
	snapshotFolder = "snapshots/"
	runFolder      = "runs/"
	snapshotSuffix = ".usher"
	partSuffix     = ".usher-part"
	maxRecordBytes = 1 << 20
)

func recordKey(number int) string { return fmt.Sprintf("%s%010d.json", recordFolder, number) }

// recordNumber is the inverse of recordKey. Other files may lie among the records.
func recordNumber(key string) (number int, isRecord bool) {
	number, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(key, recordFolder), ".json"))
	return number, err == nil && number > 0 && recordKey(number) == key
}

// sealed is a record as stored.
type sealed struct {
	Record json.RawMessage `json:"record"`
	SHA256 string          `json:"sha256"`
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

func (r *Record) seal() ([]byte, error) {
	body, err := json.Marshal(r)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(sealed{body, digest(body)})
	return append(text, '\n'), err
}

var errDamaged = errors.New("the record is damaged")

func unseal(text []byte, number int) (*Record, error) {
	var s sealed
	var r Record
	if json.Unmarshal(text, &s) != nil || digest(s.Record) != s.SHA256 || json.Unmarshal(s.Record, &r) != nil {
		return nil, errDamaged
	}
	if r.Number != number || r.Action != Retired && !isSnapshotFile(r.Snapshot.File) {
		return nil, errDamaged
	}
	return &r, nil
}

func isSnapshotFile(key string) bool {
	name, inside := strings.CutPrefix(key, snapshotFolder)
	return inside && strings.HasSuffix(name, snapshotSuffix) && !strings.ContainsAny(name, `/\`)
}
