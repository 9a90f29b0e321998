package service

import (
	"encoding/base64"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/engine"
)

// FuzzPageToken gives any bytes a sound checksum, as any caller can. A token that opens must carry its
// ids on to the next.
func FuzzPageToken(f *testing.F) {
	for _, seed := range []string{"", "\x02i1\x00", "\x05i1", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"} {
		f.Add([]byte(seed))
	}
	first, _ := openPage("", listOfUser, "u1")
	f.Fuzz(func(t *testing.T, ids []byte) {
		_, _ = openPage(string(ids), listOfUser, "u1")
		raw := binary.LittleEndian.AppendUint64(slices.Clone(ids), first.checksum(ids))
		p, err := openPage(base64.RawURLEncoding.EncodeToString(raw), listOfUser, "u1")
		if err != nil || len(p.served) == maxPageDepth {
			return
		}
		next, err := openPage(p.next(engine.List{More: true}), listOfUser, "u1")
		if err != nil || !slices.Equal(next.served, p.served) {
			t.Errorf("served %q, then %q, %v", p.served, next.served, err)
		}
	})
}
