package snapshot

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// header is a snapshot file's header.
type header struct {
	Manifest Manifest          `json:"manifest"`
	Forms    map[string]string `json:"forms"` // by model
}

// Arrays are stored in order of name, so the data comes first and can be read without the models.
const dataFolder = "data/"

func modelFolder(name string) string { return "models/" + name + "/" }

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$`)

// CheckName reports whether an id or a name is safe as part of a file name and as a label.
func CheckName(what, name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf("%s %q must be 1 to 128 letters, digits, '.', '_' or '-', and start with a letter or digit", what, name)
	}
	return nil
}

// Encode lays out a snapshot as a file. It refuses one that Read would refuse.
func Encode(s *Snapshot) (File, error) {
	h, arrays := header{Manifest: s.Manifest, Forms: map[string]string{}}, model.Arrays{}
	addFolder(arrays, dataFolder, encodeData(s.Data))
	for _, info := range s.Manifest.Models {
		if m := s.Models[info.Name]; m != nil {
			stored, own := m.Encode()
			h.Forms[info.Name] = stored
			addFolder(arrays, modelFolder(info.Name), own)
		}
	}
	if _, err := decode(h, arrays, func() {}); err != nil {
		return File{}, fmt.Errorf("the snapshot would not load: %w", err)
	}
	return EncodeArrays(h, arrays)
}

// Write writes a snapshot's file.
func Write(w io.Writer, s *Snapshot) error {
	file, err := Encode(s)
	if err != nil {
		return err
	}
	_, err = io.Copy(w, file.Reader())
	return err
}

// Read reads and checks a file of the given size in one pass. The arrays take no more than that size.
func Read(r io.Reader, size int64) (*Snapshot, error) { return ReadResting(r, size, func() {}) }

// ReadResting is Read for a caller that shares its cores: it calls rest before it checks each model.
func ReadResting(r io.Reader, size int64, rest func()) (*Snapshot, error) {
	h, arrays, err := ReadArrays[header](r, size)
	if err != nil {
		return nil, err
	}
	return decode(h, arrays, rest)
}

// ReadManifest reads only as far as the manifest.
func ReadManifest(r io.Reader, size int64) (*Manifest, error) {
	h, _, err := readIndex[header](r, size)
	if err != nil {
		return nil, err
	}
	return &h.Manifest, h.Manifest.check()
}

// ReadData reads only as far as the end of the data.
func ReadData(r io.Reader, size int64) (*dataset.Dataset, error) {
	_, infos, err := readIndex[header](r, size)
	if err != nil {
		return nil, err
	}
	if end := slices.IndexFunc(infos, func(a arrayInfo) bool { return !strings.HasPrefix(a.Name, dataFolder) }); end >= 0 {
		infos = infos[:end]
	}
	arrays, err := readArrays(r, infos)
	if err != nil {
		return nil, err
	}
	return decodeData(folder(arrays, dataFolder))
}

func decode(h header, arrays model.Arrays, rest func()) (*Snapshot, error) {
	if err := h.Manifest.check(); err != nil {
		return nil, err
	}
	data, err := decodeData(folder(arrays, dataFolder))
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Manifest: h.Manifest, Data: data, Models: map[string]model.Model{}}
	for _, info := range h.Manifest.Models {
		rest()
		members := map[string]model.Model{}
		for _, name := range info.Members {
			members[name] = s.Models[name]
		}
		s.Models[info.Name], err = form.Decode(h.Forms[info.Name], folder(arrays, modelFolder(info.Name)), data, members)
		if err != nil {
			return nil, fmt.Errorf("model %s: %w", info.Name, err)
		}
	}
	return s, nil
}

// maxModels bounds the work that a manifest can ask for.
const maxModels = 256

// check reports whether every name is safe and every model that is named is there.
func (m *Manifest) check() error {
	if err := CheckName("the snapshot id", m.ID); err != nil {
		return err
	}
	if len(m.Models) > maxModels {
		return fmt.Errorf("the manifest lists more than %d models", maxModels)
	}
	listed := map[string]bool{}
	for _, info := range m.Models {
		if err := CheckName("the model name", info.Name); err != nil {
			return err
		}
		if listed[info.Name] {
			return fmt.Errorf("model %s is listed twice", info.Name)
		}
		for _, member := range info.Members {
			if !listed[member] {
				return fmt.Errorf("model %s builds on %q, which is not listed before it", info.Name, member)
			}
		}
		listed[info.Name] = true
	}
	if m.Defaults.Recommend == "" {
		return errors.New("the manifest names no default model for Recommend")
	}
	for _, name := range []string{m.Defaults.Predict, m.Defaults.Recommend, m.Defaults.Visitor} {
		if name != "" && !listed[name] {
			return fmt.Errorf("the default model %q is not in the snapshot", name)
		}
	}
	return nil
}

func addFolder(arrays model.Arrays, prefix string, contents model.Arrays) {
	for name, array := range contents {
		arrays[prefix+name] = array
	}
}

func folder(arrays model.Arrays, prefix string) model.Arrays {
	contents := model.Arrays{}
	for name, array := range arrays {
		if rest, inside := strings.CutPrefix(name, prefix); inside {
			contents[rest] = array
		}
	}
	return contents
}
