package service

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"

	"github.com/cespare/xxhash/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/usher-rec/usher/pkg/engine"
)

// A page token holds the ids served so far, so it means the same to every replica and snapshot. It is
// URL-safe base64 of each id after its length, and then a checksum that also covers whose list it is.
// A token gives no access that exclude_item_ids does not, so it is not signed.
const (
	maxPageDepth  = 10_000
	maxServedSize = 1 << 20
	checksumSize  = 8
)

// errTooDeep answers a token with no ids, which stands for a page past the limits: a caller that gets
// an empty token can then rely on having seen the whole list.
var errTooDeep = fmt.Errorf(
	"page_token: a list can be paged through its first %d items, or %d bytes of ids; narrow it with a filter",
	maxPageDepth, maxServedSize)

type listKind string

const (
	listOfUser  listKind = "user"
	listOfSeeds listKind = "seeds"
)

// page is a place in one list.
type page struct {
	owner   uint64 // a hash of the user or the seeds
	served  []string
	encoded []byte // served, as a token holds it
}

func openPage(token string, kind listKind, ownerIDs ...string) (page, error) {
	p := page{owner: xxhash.Sum64String(string(kind))}
	for _, id := range ownerIDs {
		p.owner += xxhash.Sum64String(id) // in any order
	}
	if token == "" {
		return p, nil
	}
	foreign := invalid("page_token", "is damaged, or belongs to a list for other ids")
	raw, err := base64.RawURLEncoding.DecodeString(token)
	size := len(raw) - checksumSize
	if err != nil || size < 0 || size > maxServedSize || binary.LittleEndian.Uint64(raw[size:]) != p.checksum(raw[:size]) {
		return p, foreign
	}
	if size == 0 {
		return p, errTooDeep
	}
	p.encoded = raw[:size]
	for rest := p.encoded; len(rest) > 0; {
		id, n := protowire.ConsumeString(rest)
		if n < 0 || len(p.served) == maxPageDepth {
			return p, foreign
		}
		p.served, rest = append(p.served, id), rest[n:]
	}
	return p, nil
}

func (p page) checksum(encoded []byte) uint64 { return xxhash.Sum64(encoded) ^ p.owner }

// next returns the token for the page after list.
func (p page) next(list engine.List) string {
	if !list.More {
		return ""
	}
	raw := append(make([]byte, 0, 256), p.encoded...)
	for i := range list.Items {
		raw = protowire.AppendString(raw, list.Items[i].ID)
	}
	if len(p.served)+len(list.Items) >= maxPageDepth || len(raw) > maxServedSize {
		raw = raw[:0]
	}
	return base64.RawURLEncoding.EncodeToString(binary.LittleEndian.AppendUint64(raw, p.checksum(raw)))
}
