package model

import "github.com/usher-rec/usher/pkg/compute/linalg"

// Scratch is one request's working memory, reused from request to request. The zero value is ready.
type Scratch struct {
	// Normal is free for anyone to use between its Reset and its Solve.
	Normal linalg.Normal

	floats arena[float32]
	ints   arena[int32]
}

// NewScratch returns an empty Scratch, as each worker of a parallel loop needs.
func NewScratch() *Scratch { return new(Scratch) }

// Floats returns n zeros that are the caller's until Reset.
func (s *Scratch) Floats(n int) []float32 {
	values := s.floats.take(n)
	clear(values)
	return values
}

// DirtyFloats is Floats for a caller that will overwrite every value.
func (s *Scratch) DirtyFloats(n int) []float32 { return s.floats.take(n) }

// Ints returns n zeros that are the caller's until Reset.
func (s *Scratch) Ints(n int) []int32 {
	values := s.ints.take(n)
	clear(values)
	return values
}

// Reset takes back everything handed out.
func (s *Scratch) Reset() {
	s.floats.reset()
	s.ints.reset()
}

// arena hands out pieces of one block, which grows at a reset to hold all that the last request took.
type arena[T float32 | int32] struct {
	block []T
	taken int
}

func (a *arena[T]) take(n int) []T {
	a.taken += n
	if a.taken > len(a.block) || n == 0 {
		return make([]T, n)
	}
	return a.block[a.taken-n : a.taken : a.taken]
}

func (a *arena[T]) reset() {
	if a.taken > len(a.block) {
		a.block = make([]T, a.taken+a.taken/8)
	}
	a.taken = 0
}
