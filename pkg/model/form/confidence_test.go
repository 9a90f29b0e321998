package form

import (
	"math"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
)

func TestGradesIgnoreTheRatingScale(t *testing.T) {
	for _, scale := range [][2]float32{{1, 5}, {-10, 10}, {1000, 1001}} {
		var b dataset.Builder
		b.AddRating("ann", "a", scale[0], dataset.NoTime)
		b.AddEvent("ann", "b", 3, dataset.NoTime)
		b.AddRating("ann", "c", scale[1], dataset.NoTime)
		data, _ := b.Build(nil)
		got := NewGrades(data, 0.5).Matrix(data).Row(0)
		if !slices.Equal(got.Index, []int32{0, 1, 2}) || !slices.Equal(got.Value, []float32{0.5, 1, 1.5}) {
			t.Errorf("scale %v: got %v", scale, got)
		}
	}
}

func TestGradesStayInRange(t *testing.T) {
	g := Grades{RatingSlope: 1, CountMean: 5, CountSlope: 1}
	got := []float32{g.rating(-9), g.rating(9), g.event(1), g.event(float32(math.Inf(1)))}
	if want := []float32{leastGrade, mostGrade, leastGrade, mostGrade}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
