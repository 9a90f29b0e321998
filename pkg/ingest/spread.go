package ingest

import (
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
)

// largestUsualRating is the top of the widest scale in common use.
const largestUsualRating = 100

// spread is a histogram of the sizes of the ratings, with eight bins to each doubling. It finds
// values that would make a wrong scale, in constant memory.
type spread struct {
	bins     [1 << 11]bin
	total    int
	negative bool
}

type bin struct {
	count int
	first float32 // the first rating in it
	where string
}

func (b bin) size() float32 { return max(b.first, -b.first) }

func (s *spread) add(rating float32, t *table) {
	s.total++
	s.negative = s.negative || rating < 0
	b := &s.bins[math.Float32bits(rating)<<1>>21] // the exponent and three more bits
	if b.count++; b.count == 1 {
		b.first, b.where = rating, t.where(t.at)
	}
}

func (s *spread) used() (bins []bin) {
	for _, b := range s.bins {
		if b.count > 0 {
			bins = append(bins, b)
		}
	}
	return bins
}

// checkOutliers refuses a few ratings that lie far beyond the rest, and numbers that spread like counts.
func (s *spread) checkOutliers() error {
	leap, harmless := float32(2), float32(5)
	if s.total < 100 { // a few ratings leave wide gaps by chance
		leap, harmless = 4, 10
	}
	bins, below := s.used(), 0
	var median float32
	for i, b := range bins {
		few := s.total-below <= max(s.total/10, 1)
		if few && i > 0 && b.size() > harmless && b.size() >= leap*bins[i-1].size() {
			return fmt.Errorf("%s: rating %g is far from the others, which reach about %g: correct it, or give the "+
				"scale with --scale MIN..MAX (and --skip-bad-rows to skip what is outside it)",
				b.where, b.first, bins[i-1].size())
		}
		if 2*below < s.total {
			median = b.size()
		}
		if b.size() > 2*largestUsualRating && b.size() > 20*median && median > 0 {
			return fmt.Errorf("%s: rating %g is far above the usual one, about %g: if these are counts, give "+
				"--feedback implicit; if not, give the scale with --scale MIN..MAX", b.where, b.first, median)
		}
		below += b.count
	}
	return nil
}

// checkZeros refuses zeros that stand apart from the scale, as they do when they mean "no rating".
func (s *spread) checkZeros() error {
	zeros, bins := s.bins[0], s.used()
	if zeros.count == 0 || s.negative || bins[len(bins)-1].first <= 2 {
		return nil
	}
	low := 0
	for _, b := range bins[1:] {
		if b.first <= bins[len(bins)-1].first/4 {
			low += b.count
		}
	}
	if 2*zeros.count <= s.total && (zeros.count < max(50, s.total/20) || zeros.count <= 3*low) {
		return nil
	}
	return fmt.Errorf("%s: %s of the %s are 0, and the others run from %g to %g. If 0 means \"seen, but not rated\", "+
		"give --zero-means event; if it is the lowest rating, give --zero-means rating",
		zeros.where, humanize.Comma(int64(zeros.count)), plural(s.total, "rating"), bins[1].first, bins[len(bins)-1].first)
}
