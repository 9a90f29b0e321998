package model

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
)

// Array holds one named list of a stored form. At most one field is set.
type Array struct {
	Floats []float32
	Ints   []int32
	Longs  []int64
	Bytes  []byte
}

// Arrays is everything that a form stores. Names are lower-case letters, digits, '_' and '.'.
type Arrays map[string]Array

// PutDense stores a dense matrix.
func (a Arrays) PutDense(name string, d linalg.Dense) {
	a[name+".cols"] = Array{Ints: []int32{int32(d.Cols)}}
	a[name] = Array{Floats: d.Data}
}

// PutMatrix stores a sparse matrix, without its times.
func (a Arrays) PutMatrix(name string, m *dataset.Matrix) {
	a[name+".starts"] = Array{Longs: m.Starts}
	a[name+".index"] = Array{Ints: m.Index}
	if m.Value != nil {
		a[name+".value"] = Array{Floats: m.Value}
	}
}

// AnyLength stands for a length that a Reader need not check.
const AnyLength = -1

// Reader takes arrays from a file that may be damaged. After the first fault it returns empty values
// and keeps that fault, so a decoder reads all it needs and then checks Err before using any of it.
type Reader struct {
	Arrays Arrays
	Err    error
}

// Has reports whether an array is stored.
func (r *Reader) Has(name string) bool {
	_, stored := r.Arrays[name]
	return stored
}

// Require records a fault in the named array unless ok.
func (r *Reader) Require(ok bool, name, fault string) {
	if !ok {
		r.fail(name, errors.New(fault))
	}
}

func (r *Reader) fail(name string, err error) {
	if r.Err == nil && err != nil {
		r.Err = fmt.Errorf("array %s: %w", name, err)
	}
}

func sized[T float32 | int32 | int64 | byte](r *Reader, name string, values []T, n int) []T {
	r.Require(r.Has(name), name, "missing")
	if n != AnyLength && len(values) != n {
		r.fail(name, fmt.Errorf("%d values where %d are due", len(values), n))
	}
	if r.Err != nil {
		return nil
	}
	if values == nil {
		return []T{}
	}
	return values
}

// Floats returns n finite numbers.
func (r *Reader) Floats(name string, n int) []float32 {
	values := r.Arrays[name].Floats
	wild := slices.ContainsFunc(values, func(v float32) bool { return !(v >= -math.MaxFloat32 && v <= math.MaxFloat32) })
	r.Require(!wild, name, "a value is not finite")
	return sized(r, name, values, n)
}

// Ints returns n integers, each from least to most.
func (r *Reader) Ints(name string, n int, least, most int32) []int32 {
	values := r.Arrays[name].Ints
	r.Require(!slices.ContainsFunc(values, func(v int32) bool { return v < least || v > most }), name, "a value is out of range")
	return sized(r, name, values, n)
}

// Longs returns n integers.
func (r *Reader) Longs(name string, n int) []int64 { return sized(r, name, r.Arrays[name].Longs, n) }

// Bytes returns n bytes.
func (r *Reader) Bytes(name string, n int) []byte { return sized(r, name, r.Arrays[name].Bytes, n) }

// Float returns an array's only number.
func (r *Reader) Float(name string) float32 {
	if values := r.Floats(name, 1); r.Err == nil {
		return values[0]
	}
	return 0
}

// Int returns an array's only integer, which is from least to most.
func (r *Reader) Int(name string, least, most int32) int {
	if values := r.Ints(name, 1, least, most); r.Err == nil {
		return int(values[0])
	}
	return 0
}

// MaxRank is the most columns that a stored dense matrix may have.
const MaxRank = 4096

// Dense returns what PutDense stored.
func (r *Reader) Dense(name string, rows int) linalg.Dense {
	cols := r.Int(name+".cols", 0, MaxRank)
	return linalg.Dense{Rows: rows, Cols: cols, Data: r.Floats(name, rows*cols)}
}

// Pattern returns what PutMatrix stored, without values.
func (r *Reader) Pattern(name string, rows, cols int) *dataset.Matrix {
	m := &dataset.Matrix{Cols: cols, Starts: r.Longs(name+".starts", rows+1)}
	m.Index = sized(r, name+".index", r.Arrays[name+".index"].Ints, AnyLength)
	if r.Err == nil {
		r.fail(name, m.Check(rows, cols))
	}
	return m
}

// Matrix returns what PutMatrix stored.
func (r *Reader) Matrix(name string, rows, cols int) *dataset.Matrix {
	m := r.Pattern(name, rows, cols)
	m.Value = r.Floats(name+".value", m.Len())
	return m
}
