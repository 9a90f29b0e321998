package snapshot

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/usher-rec/usher/pkg/model"
)

// FormatVersion is the version of the file format that this program writes and reads.
const FormatVersion = 1

const (
	magic          = "USHERSNP"
	preambleBytes  = len(magic) + 4 + 4 // then the version and the length of the index
	checksumBytes  = 4
	maxIndexBytes  = 1 << 20
	maxIndexCommas = 1 << 14 // two bytes of JSON can become hundreds once decoded
	readPieceBytes = 1 << 20 // small enough to be checksummed while it is still in cache
)

var errBigEndian = errors.New("snapshots need a little-endian processor")

// index is the JSON at the head of a file. The arrays follow it, in its order.
type index struct {
	Header json.RawMessage `json:"header"`
	Arrays []arrayInfo     `json:"arrays"`
}

type arrayInfo struct {
	Name   string `json:"name"`
	Type   string `json:"type"`
	Length int64  `json:"length"`
	CRC    uint32 `json:"crc32c"`
}

// width is the size of one value in bytes, or 0 for an unknown type.
func (a arrayInfo) width() int64 {
	switch a.Type {
	case "uint8":
		return 1
	case "float32", "int32":
		return 4
	case "int64":
		return 8
	}
	return 0
}

func (a arrayInfo) allocate() model.Array {
	switch a.Type {
	case "float32":
		return model.Array{Floats: make([]float32, a.Length)}
	case "int32":
		return model.Array{Ints: make([]int32, a.Length)}
	case "int64":
		return model.Array{Longs: make([]int64, a.Length)}
	}
	return model.Array{Bytes: make([]byte, a.Length)}
}

// memoryOf returns an array's type, and its own memory, which is also its form in the file.
// Every empty array has the same type, so that nil and empty slices give the same file.
func memoryOf(a model.Array) (string, []byte) {
	switch {
	case len(a.Floats) > 0:
		return "float32", asBytes(a.Floats)
	case len(a.Ints) > 0:
		return "int32", asBytes(a.Ints)
	case len(a.Longs) > 0:
		return "int64", asBytes(a.Longs)
	}
	return "uint8", a.Bytes
}

func asBytes[T float32 | int32 | int64](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*binary.Size(T(0)))
}

func checksum(sofar uint32, data []byte) uint32 {
	return crc32.Update(sofar, crc32.MakeTable(crc32.Castagnoli), data)
}

// File is an encoded file. It shares the memory of the arrays that it was made from.
type File struct{ pieces [][]byte }

// Size is the file's length in bytes.
func (f File) Size() int64 {
	size := int64(0)
	for _, piece := range f.pieces {
		size += int64(len(piece))
	}
	return size
}

// Reader reads the file from its start.
func (f File) Reader() io.Reader {
	readers := make([]io.Reader, len(f.pieces))
	for i, piece := range f.pieces {
		readers[i] = bytes.NewReader(piece)
	}
	return io.MultiReader(readers...)
}

// EncodeArrays lays out arrays as a file, behind a small header that is stored as JSON.
func EncodeArrays[Header any](header Header, arrays model.Arrays) (File, error) {
	if cpu.IsBigEndian {
		return File{}, errBigEndian
	}
	headerJSON, err := json.Marshal(header)
	if err != nil {
		return File{}, fmt.Errorf("encoding the header: %w", err)
	}
	contents, pieces := index{Header: headerJSON}, make([][]byte, 1, 1+len(arrays))
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		kind, memory := memoryOf(arrays[name])
		info := arrayInfo{Name: name, Type: kind, CRC: checksum(0, memory)}
		info.Length = int64(len(memory)) / info.width()
		contents.Arrays, pieces = append(contents.Arrays, info), append(pieces, memory)
	}
	indexJSON, err := json.Marshal(contents)
	if err != nil {
		return File{}, err
	}
	if err := checkIndexSize(indexJSON); err != nil {
		return File{}, err
	}
	head := binary.LittleEndian.AppendUint32([]byte(magic), FormatVersion)
	head = binary.LittleEndian.AppendUint32(head, uint32(len(indexJSON)))
	head = append(head, indexJSON...)
	pieces[0] = binary.LittleEndian.AppendUint32(head, checksum(0, head))
	return File{pieces}, nil
}

// ReadArrays reads what EncodeArrays laid out, from a file of the given size.
func ReadArrays[Header any](r io.Reader, size int64) (Header, model.Arrays, error) {
	header, infos, err := readIndex[Header](r, size)
	if err != nil {
		return header, nil, err
	}
	arrays, err := readArrays(r, infos)
	return header, arrays, err
}

// readIndex reads the head of a file, and checks that its arrays take up exactly the rest.
func readIndex[Header any](r io.Reader, size int64) (header Header, _ []arrayInfo, _ error) {
	indexJSON, err := readHead(r, size)
	if err != nil {
		return header, nil, err
	}
	var contents index
	if err := json.Unmarshal(indexJSON, &contents); err != nil {
		return header, nil, fmt.Errorf("the index is malformed: %w", err)
	}
	left := size - int64(preambleBytes+len(indexJSON)+checksumBytes)
	for i, info := range contents.Arrays {
		if info.width() == 0 || info.Length < 0 || i > 0 && contents.Arrays[i-1].Name >= info.Name {
			return header, nil, fmt.Errorf("the index's entry for array %q is malformed", info.Name)
		}
		if info.Length > left/info.width() {
			return header, nil, fmt.Errorf("the file is truncated: it ends within array %q", info.Name)
		}
		left -= info.Length * info.width()
	}
	if left != 0 {
		return header, nil, fmt.Errorf("the file has %d bytes after its last array", left)
	}
	if err := json.Unmarshal(contents.Header, &header); err != nil {
		return header, nil, fmt.Errorf("the header is malformed: %w", err)
	}
	return header, contents.Arrays, nil
}

func readHead(r io.Reader, size int64) (indexJSON []byte, _ error) {
	if cpu.IsBigEndian {
		return nil, errBigEndian
	}
	preamble := make([]byte, preambleBytes)
	if size >= int64(preambleBytes) {
		if _, err := io.ReadFull(r, preamble); err != nil {
			return nil, fmt.Errorf("reading the head of the file: %w", err)
		}
	}
	if string(preamble[:len(magic)]) != magic {
		return nil, errors.New("the file is not an Usher snapshot")
	}
	if version := binary.LittleEndian.Uint32(preamble[len(magic):]); version != FormatVersion {
		return nil, fmt.Errorf("the file has format version %d, and this usher reads version %d", version, FormatVersion)
	}
	length := int64(binary.LittleEndian.Uint32(preamble[len(magic)+4:]))
	if length > min(maxIndexBytes, size-int64(preambleBytes+checksumBytes)) {
		return nil, errors.New("the file is truncated or damaged: its index does not fit")
	}
	rest := make([]byte, length+checksumBytes)
	if _, err := io.ReadFull(r, rest); err != nil {
		return nil, fmt.Errorf("reading the index: %w", err)
	}
	if checksum(checksum(0, preamble), rest[:length]) != binary.LittleEndian.Uint32(rest[length:]) {
		return nil, errors.New("the file is damaged: its index fails its checksum")
	}
	return rest[:length], checkIndexSize(rest[:length])
}

func checkIndexSize(indexJSON []byte) error {
	if len(indexJSON) > maxIndexBytes || bytes.Count(indexJSON, []byte(",")) > maxIndexCommas {
		return fmt.Errorf("the index has more than %d bytes or %d values", maxIndexBytes, maxIndexCommas)
	}
	return nil
}

// readArrays reads each array straight into its final slice.
func readArrays(r io.Reader, infos []arrayInfo) (model.Arrays, error) {
	arrays := make(model.Arrays, len(infos))
	for _, info := range infos {
		arrays[info.Name] = info.allocate()
		_, memory := memoryOf(arrays[info.Name])
		sum := uint32(0)
		for piece := range slices.Chunk(memory, readPieceBytes) {
			if _, err := io.ReadFull(r, piece); err != nil {
				return nil, fmt.Errorf("reading array %q: %w", info.Name, err)
			}
			sum = checksum(sum, piece)
		}
		if sum != info.CRC {
			return nil, fmt.Errorf("the file is damaged: array %q fails its checksum", info.Name)
		}
	}
	return arrays, nil
}
