package evaluate

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// MaxTrials is the most points of a grid that one search or study runs.
const MaxTrials = 1000

// Factor is something that a search or study varies: over Values or, without any, over Span.
type Factor struct {
	Name   string
	Values []string
	Span   Span
}

// Span is a range to draw from: evenly if it reaches zero, and otherwise evenly in the logarithm.
type Span struct {
	Low, High float64
	Whole     bool
}

// Grid is the factors of a search or study.
type Grid []Factor

// Setting is one value of a factor.
type Setting struct{ Name, Value string }

// Point holds a setting for each factor of a grid, in order.
type Point []Setting

// Get returns a factor's value, or "".
func (p Point) Get(name string) string {
	if at := slices.IndexFunc(p, func(s Setting) bool { return s.Name == name }); at >= 0 {
		return p[at].Value
	}
	return ""
}

func (p Point) String() string {
	settings := make([]string, len(p))
	for i, s := range p {
		settings[i] = s.Name + "=" + s.Value
	}
	return strings.Join(settings, " ")
}

// ParseGrid reads factors written as "name=1,2,3", as "name=1,2|3,4" where the values hold commas, or
// as "name=1..3".
func ParseGrid(specs []string) (Grid, error) {
	var grid Grid
	for _, spec := range specs {
		name, values, _ := strings.Cut(spec, "=")
		factor, err := parseValues(values)
		if err != nil {
			return nil, fmt.Errorf("%q %w", spec, err)
		}
		if factor.Name = strings.TrimSpace(name); grid.index(factor.Name) >= 0 {
			return nil, fmt.Errorf("the grid has %s twice; list its values together", factor.Name)
		}
		grid = append(grid, factor)
	}
	return grid, nil
}

func parseValues(text string) (Factor, error) {
	if low, high, spans := strings.Cut(text, ".."); spans {
		span := Span{Low: number(low), High: number(high), Whole: !strings.ContainsAny(low+high, ".eE")}
		if !(span.Low < span.High) || math.IsInf(span.High-span.Low, 0) {
			return Factor{}, errors.New("is not a range from a lower number to a higher, as in 0.01..0.5")
		}
		return Factor{Span: span}, nil
	}
	separator := ","
	if strings.Contains(text, "|") {
		separator = "|"
	}
	var factor Factor
	for value := range strings.SplitSeq(text, separator) {
		if value = strings.TrimSpace(value); value != "" && !slices.Contains(factor.Values, value) {
			factor.Values = append(factor.Values, value)
		}
	}
	if len(factor.Values) == 0 {
		return Factor{}, errors.New("has no values; write them as in svd.rank=8,16,32")
	}
	return factor, nil
}

// number is NaN for text that is not one.
func number(text string) float64 {
	if x, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil {
		return x
	}
	return math.NaN()
}

func (g Grid) index(name string) int {
	return slices.IndexFunc(g, func(f Factor) bool { return f.Name == name })
}

// Points returns every combination, with the last factor changing fastest.
func (g Grid) Points() ([]Point, error) {
	points := []Point{nil}
	for _, factor := range g {
		if len(factor.Values) == 0 {
			return nil, fmt.Errorf("%s is a range, which only a random search can take; list its values", factor.Name)
		}
		if len(points)*len(factor.Values) > MaxTrials {
			return nil, fmt.Errorf("the grid has more than %d points; make it smaller", MaxTrials)
		}
		var longer []Point
		for _, point := range points {
			for _, value := range factor.Values {
				longer = append(longer, append(slices.Clip(point), Setting{factor.Name, value}))
			}
		}
		points = longer
	}
	return points, nil
}

// Sample draws n distinct points, or fewer from a grid that has no more.
func (g Grid) Sample(n int, seed uint64) []Point {
	const drawsEach = 50
	random, drawn := rand.New(rand.NewPCG(seed, 0)), map[string]bool{}
	var points []Point
	for draws := 0; len(points) < n && draws < n*drawsEach; draws++ {
		var point Point
		for _, factor := range g {
			point = append(point, Setting{factor.Name, factor.draw(random)})
		}
		if key := point.String(); !drawn[key] {
			drawn[key], points = true, append(points, point)
		}
	}
	return points
}

func (f Factor) draw(random *rand.Rand) string {
	if len(f.Values) > 0 {
		return f.Values[random.IntN(len(f.Values))]
	}
	s, u := f.Span, random.Float64()
	x := s.Low + u*(s.High-s.Low)
	if s.Low > 0 {
		x = s.Low * math.Pow(s.High/s.Low, u)
	}
	if s.Whole {
		return strconv.FormatFloat(math.Round(x), 'f', 0, 64)
	}
	short := number(strconv.FormatFloat(x, 'g', 3, 64))
	return strconv.FormatFloat(min(max(short, s.Low), s.High), 'g', -1, 64)
}
