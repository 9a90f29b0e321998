package snapshot_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/catalog"
	"github.com/usher-rec/usher/pkg/model/modeltest"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/train"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var tiny = dataset.Synthetic{Users: 30, Items: 20, Ratings: 300, Seed: 1}

var trainEveryModel = sync.OnceValues(func() (*snapshot.Snapshot, error) {
	options := train.DefaultOptions()
	for _, spec := range catalog.All() {
		options.Models = append(options.Models, spec.Name)
	}
	plan, err := train.NewPlan(tiny.Build(), options)
	if err != nil {
		return nil, err
	}
	return plan.Train(context.Background(), train.Hooks{})
})

func everyModel(t testing.TB) *snapshot.Snapshot {
	t.Helper()
	s, err := trainEveryModel()
	check(t, err)
	return s
}

func write(t testing.TB, s *snapshot.Snapshot) []byte {
	t.Helper()
	var file bytes.Buffer
	check(t, snapshot.Write(&file, s))
	return file.Bytes()
}

func read(file []byte) (*snapshot.Snapshot, error) {
	return snapshot.Read(bytes.NewReader(file), int64(len(file)))
}

func wantSameScores(t *testing.T, got, want *snapshot.Snapshot) {
	t.Helper()
	for name, m := range want.Models {
		q := model.StoredQuery(want.Data, 1)
		before, after := modeltest.Scores(m, want.Data, q), modeltest.Scores(got.Models[name], got.Data, q)
		if diff := cmp.Diff(before, after, cmpopts.EquateNaNs()); diff != "" {
			t.Errorf("%s scores differently:\n%s", name, diff)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	var events dataset.Builder
	events.AddEvent("ü", "007", 2, dataset.NoTime)
	events.AddEvent("b", "7", 1, dataset.NoTime)
	grouped, _ := events.Build([]dataset.Item{{ID: "7", Title: "Seven", Group: "g"}, {ID: "8", Unavailable: true}})
	for name, s := range map[string]*snapshot.Snapshot{
		"every model":       everyModel(t),
		"events and groups": modeltest.Fit(t, grouped, model.Popular, nil),
	} {
		t.Run(name, func(t *testing.T) {
			file := write(t, s)
			got, err := read(file)
			check(t, err)
			options := []cmp.Option{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(dataset.Matrix{}, "Time")}
			if diff := cmp.Diff(s.Manifest, got.Manifest, options...) + cmp.Diff(s.Data, got.Data, options...); diff != "" {
				t.Error(diff)
			}
			wantSameScores(t, got, s)
			if !bytes.Equal(write(t, got), file) {
				t.Error("writing what was read gives other bytes")
			}
			data, err := snapshot.ReadData(bytes.NewReader(file), int64(len(file)))
			check(t, err)
			if data.Fingerprint() != got.Data.Fingerprint() {
				t.Error("ReadData and Read differ")
			}
		})
	}
}

func crc(data []byte) uint32 { return crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)) }

// seal lays out a file as docs/snapshot-format.md says to.
func seal(version uint32, index, body string) []byte {
	file := binary.LittleEndian.AppendUint32([]byte("USHERSNP"), version)
	file = append(binary.LittleEndian.AppendUint32(file, uint32(len(index))), index...)
	return append(binary.LittleEndian.AppendUint32(file, crc(file)), body...)
}

func TestLayout(t *testing.T) {
	// 3808858755 is CRC-32C's published check value, that of "123456789".
	want := seal(1, `{"header":"h","arrays":[{"name":"a","type":"uint8","length":9,"crc32c":3808858755},`+
		`{"name":"b","type":"float32","length":1,"crc32c":`+fmt.Sprint(crc([]byte("\x00\x00\x80\x3f")))+`}]}`,
		"123456789\x00\x00\x80\x3f")
	file, err := snapshot.EncodeArrays("h", model.Arrays{"b": {Floats: []float32{1}}, "a": {Bytes: []byte("123456789")}})
	check(t, err)
	got, err := io.ReadAll(file.Reader())
	check(t, err)
	if !bytes.Equal(got, want) || file.Size() != int64(len(want)) {
		t.Errorf("the file is\n%q, want\n%q", got, want)
	}
}

func TestMalformedFiles(t *testing.T) {
	array := func(kind string, length int64) string {
		return fmt.Sprintf(`{"name":"a","type":%q,"length":%d}`, kind, length)
	}
	of := func(arrays ...string) string { return `{"header":{},"arrays":[` + strings.Join(arrays, ",") + `]}` }
	for _, c := range []struct {
		file []byte
		want string
	}{
		{nil, "not an Usher snapshot"},
		{[]byte("user,item,rating\n1,2,3\n"), "not an Usher snapshot"},
		{seal(2, of(), ""), "format version 2"},
		{seal(1, "{", ""), "index is malformed"},
		{seal(1, of(array("int64", 1<<40)), "body"), "truncated"},
		{seal(1, of(array("int64", 1<<61)), ""), "truncated"}, // its size overflows to 0
		{seal(1, of(array("int32", -1)), ""), "malformed"},
		{seal(1, of(array("float16", 0)), ""), "malformed"},
		{seal(1, of(array("uint8", 0), array("uint8", 0)), ""), "malformed"},
		{seal(1, of(), "extra"), "5 bytes after"},
		{seal(1, `{"header":{"manifest":{"id":"../up"}}}`, ""), `"../up" must be`},
	} {
		if _, err := read(c.file); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q gave %v, want %q", c.file, err, c.want)
		}
	}
}

func TestEveryFlipAndCutIsFound(t *testing.T) {
	file := write(t, modeltest.Fit(t, dataset.Synthetic{Users: 4, Items: 3, Ratings: 8}.Build(), model.Baseline, nil))
	for at := range file {
		if _, err := read(file[:at]); err == nil {
			t.Fatalf("a file cut to %d bytes loads", at)
		}
		file[at] ^= 1 << (at % 8)
		if _, err := read(file); err == nil {
			t.Fatalf("a file with a flipped bit in byte %d loads", at)
		}
		file[at] ^= 1 << (at % 8)
	}
}

func TestWriteRefusesWhatWouldNotLoad(t *testing.T) {
	for want, spoil := range map[string]func(*snapshot.Snapshot){
		"not finite":          func(s *snapshot.Snapshot) { s.Data.Ratings.Value[0] = float32(math.NaN()) },
		"out of order":        func(s *snapshot.Snapshot) { s.Data.Ratings.Index[0] = 1 << 20 },
		"not in the snapshot": func(s *snapshot.Snapshot) { s.Manifest.Defaults.Predict = "other" },
		"not listed before":   func(s *snapshot.Snapshot) { s.Manifest.Models[0].Members = []string{s.Manifest.Models[0].Name} },
		"unknown model form":  func(s *snapshot.Snapshot) { delete(s.Models, model.Popular) },
	} {
		s := modeltest.Fit(t, tiny.Build(), model.Baseline, nil)
		spoil(s)
		if err := snapshot.Write(io.Discard, s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWithItems(t *testing.T) {
	s, err := read(write(t, everyModel(t)))
	check(t, err)
	items := tiny.World().Items
	if s.WithItems(items, time.Now()) != s {
		t.Error("the same items made a new snapshot")
	}
	// The new tag sorts first, so every other tag's index moves.
	items = append(items[1:], dataset.Item{ID: "0 new", Tags: []dataset.Tag{{Name: "a:a", Role: dataset.Summary}}})
	refreshed, err := read(write(t, s.WithItems(items, time.Now())))
	check(t, err)
	was, now := s.Manifest, refreshed.Manifest
	if now.ID == was.ID || now.Data.Fingerprint == was.Data.Fingerprint || !now.Data.Newest.Equal(was.Data.Newest) ||
		now.Data.Items != was.Data.Items+1 || now.Data.ListedItems != was.Data.ListedItems {
		t.Errorf("refreshing %+v gave %+v", was.Data, now.Data)
	}
	wantSameScores(t, refreshed, s)
}

// FuzzRead makes up an index and arrays under a sound checksum, which tries the container.
func FuzzRead(f *testing.F) {
	f.Add(`{"header":{},"arrays":[{"name":"data/a","type":"int64","length":0,"crc32c":0}]}`, "")
	f.Add(`{"header":{"manifest":{"id":"a","defaults":{"recommend":"m"},"models":[{"name":"m"}]},"forms":{"m":"factors"}}}`, "")
	for _, models := range []int{16_000, 500_000} {
		f.Add(`{"header":{"manifest":{"models":[`+strings.Repeat("0,", models)+`0]}}}`, "")
	}
	f.Fuzz(func(t *testing.T, index, body string) { loadAndAsk(t, seal(1, index, body)) })
}

// FuzzArrays changes one array of a sound snapshot and mends the checksums, which tries the decoders.
func FuzzArrays(f *testing.F) {
	sound := write(f, everyModel(f))
	header, arrays, err := snapshot.ReadArrays[json.RawMessage](bytes.NewReader(sound), int64(len(sound)))
	check(f, err)
	names := slices.Sorted(maps.Keys(arrays))
	for which := range uint16(len(names)) {
		f.Add(which, uint8(which), uint16(0), []int32{-1, 0, 1, 4096, math.MaxInt32}[which%5])
	}
	f.Fuzz(func(t *testing.T, which uint16, how uint8, at uint16, value int32) {
		changed, name := maps.Clone(arrays), names[int(which)%len(names)]
		a := arrays[name]
		changed[name] = model.Array{
			Floats: change(a.Floats, how, at, math.Float32frombits(uint32(value))), Ints: change(a.Ints, how, at, value),
			Longs: change(a.Longs, how, at, int64(value)), Bytes: change(a.Bytes, how, at, byte(value)),
		}
		if how%4 == 3 {
			delete(changed, name)
		}
		file, err := snapshot.EncodeArrays(header, changed)
		check(t, err)
		text, err := io.ReadAll(file.Reader())
		check(t, err)
		loadAndAsk(t, text)
	})
}

func change[T any](values []T, how uint8, at uint16, value T) []T {
	if len(values) == 0 {
		return values
	}
	values, i := slices.Clone(values), int(at)%len(values)
	switch how % 4 {
	case 0:
		values[i] = value
	case 1:
		values = values[:i]
	case 2:
		values = slices.Insert(values, i, value)
	}
	return values
}

// loadAndAsk fails on a panic, or on memory out of proportion to the file. A refusal is fine.
func loadAndAsk(t *testing.T, file []byte) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	s, err := read(file)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(4*len(file)+(32<<20)) {
		t.Fatalf("a file of %d bytes took %d to load", len(file), used)
	}
	if err != nil {
		return
	}
	e, err := engine.New(s)
	if err != nil || s.Data.Users.Len() == 0 || s.Data.Items.Len() == 0 {
		return
	}
	item := s.Data.Items.At(0)
	for name := range s.Models {
		for _, recent := range [][]engine.Recent{nil, {{ItemID: item, Rating: s.Data.Scale.Max, Rated: true}}} {
			subject := engine.Subject{UserID: s.Data.Users.At(0), Recent: recent, Model: name}
			_, _ = e.Recommend(t.Context(), engine.ListRequest{Subject: subject, Count: 5, Reasons: true})
		}
	}
	_, _ = e.Similar(t.Context(), engine.SimilarRequest{ItemIDs: []string{item}, Count: 5})
}

// BenchmarkRead's B/op, beside file-B, shows that loading makes no second copy.
func BenchmarkRead(b *testing.B) {
	data := dataset.Synthetic{Users: 20_000, Items: 5000, Ratings: 2_000_000, Seed: 1}.Build()
	file := write(b, modeltest.Fit(b, data, model.Baseline, nil))
	b.SetBytes(int64(len(file)))
	b.ReportAllocs()
	for b.Loop() {
		_, err := read(file)
		check(b, err)
	}
	b.ReportMetric(float64(len(file)), "file-B")
}
