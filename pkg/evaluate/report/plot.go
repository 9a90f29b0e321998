package report

import (
	"bytes"
	"image/color"
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// figure describes a plot.
type figure struct {
	title, x, y string
	legend      string   // the legend's heading, if it needs one
	categories  []string // names for x = 0, 1 and so on; nil for a numeric axis
	joined      bool     // lines join the points of a series
	series      []series
	level       *level
}

type series struct {
	name   string // empty to stay out of the legend
	points []point
}

type point struct {
	x float64
	y Cell
}

// level is a horizontal line to compare with.
type level struct {
	name string
	y    float64
}

const (
	plotWidth  = 430 * vg.Length(1)
	plotHeight = 260 * vg.Length(1)
	// mostMarked is the longest line with a marker on every point.
	mostMarked = 12
)

func (s series) Len() int                         { return len(s.points) }
func (s series) XY(i int) (x, y float64)          { return s.points[i].x, s.points[i].y.Number }
func (s series) YError(i int) (low, high float64) { return s.margin(i), s.margin(i) }

func (s series) margin(i int) float64 {
	if margin := s.points[i].y.Margin; !math.IsNaN(margin) {
		return margin
	}
	return 0
}

// drawable returns the figure without its absent points, and whether any are left.
func (f figure) drawable() (figure, bool) {
	all := f.series
	f.series = nil
	for _, s := range all {
		s.points = slices.DeleteFunc(slices.Clone(s.points), func(p point) bool { return plotter.CheckFloats(p.x, p.y.Number) != nil })
		if len(s.points) > 0 {
			f.series = append(f.series, s)
		}
	}
	return f, len(f.series) > 0
}

// svg draws the figure, with the legend beside it, where it hides nothing.
func (f figure) svg() ([]byte, error) {
	p := f.frame()
	legend, legendWidth := plot.NewLegend(), vg.Length(0)
	legend.Top, legend.Left, legend.YOffs, legend.Padding, legend.ThumbnailWidth = true, true, -24, 3, 16
	legend.TextStyle.Font = sans(10)
	name := func(name string, thumbs ...plot.Thumbnailer) {
		if name != "" {
			legend.Add(name, thumbs...)
			legendWidth = max(legendWidth, legend.TextStyle.Width(name)+legend.ThumbnailWidth+16)
		}
	}
	name(f.legend)
	for i, s := range f.series {
		thumbs, err := f.addSeries(p, s, i)
		if err != nil {
			return nil, err
		}
		name(s.name, thumbs...)
	}
	if f.level != nil {
		line := plotter.NewFunction(func(float64) float64 { return f.level.y })
		line.Samples, line.Color, line.Dashes = 2, color.Gray{Y: 90}, []vg.Length{4, 3}
		p.Add(line)
		p.Y.Min, p.Y.Max = min(p.Y.Min, f.level.y), max(p.Y.Max, f.level.y)
		name(f.level.name, line)
	}
	if f.categories != nil {
		p.X.Min, p.X.Max = -0.5, float64(len(f.categories))-0.5
	}
	room := (p.Y.Max - p.Y.Min) / 25
	p.Y.Min, p.Y.Max = p.Y.Min-room, p.Y.Max+room

	canvas := vgsvg.New(plotWidth, plotHeight)
	whole := draw.New(canvas)
	whole.SetColor(color.White)
	whole.Fill(whole.Path())
	p.Draw(draw.Crop(whole, 6, -legendWidth-8, 6, -6))
	legend.Draw(draw.Crop(whole, plotWidth-legendWidth+4, 0, 0, 0))
	var out bytes.Buffer
	_, err := canvas.WriteTo(&out)
	// Arial has the metrics of Liberation Sans, which few machines have.
	return bytes.ReplaceAll(out.Bytes(), []byte("font-family:Liberation Sans"), []byte("font-family:Arial,sans-serif")), err
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// frame returns a plot with the figure's axes and no data.
func (f figure) frame() *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = f.title, f.x, f.y
	p.Title.TextStyle.Font, p.Title.Padding = sans(12), 8
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font, axis.Label.Padding = sans(11), sans(10), 4
	}
	fractional := slices.ContainsFunc(f.series, func(s series) bool {
		return slices.ContainsFunc(s.points, func(p point) bool { return p.x != math.Trunc(p.x) })
	})
	p.X.Tick.Marker, p.Y.Tick.Marker = roundTicks{whole: !fractional}, roundTicks{gap: "\u00a0"}
	if f.categories != nil {
		ticks := make(plot.ConstantTicks, len(f.categories))
		for i, name := range f.categories {
			ticks[i] = plot.Tick{Value: float64(i), Label: name}
		}
		p.X.Tick.Marker = ticks
	}
	grid := plotter.NewGrid()
	grid.Horizontal.Color, grid.Vertical.Color = color.Gray{Y: 228}, color.Gray{Y: 228}
	p.Add(grid)
	return p
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten. The library's own ticks are as few as
// two or three, which is too few to read a value by.
type roundTicks struct {
	whole bool
	gap   string // ends each label, which would otherwise touch its tick
}

func (r roundTicks) Ticks(low, high float64) []plot.Tick {
	const (
		most  = 8
		slack = 1e-9 // of a step: rounding must not drop a tick at either end
	)
	power := math.Floor(math.Log10((high - low) / most))
	step := math.Pow(10, power)
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > most {
			step *= factor
		}
	}
	if r.whole {
		step = max(step, 1)
	}
	var ticks []plot.Tick
	for i := range most + 1 {
		if value := (math.Ceil(low/step-slack) + float64(i)) * step; value <= high+slack*step {
			digits := max(0, -int(math.Floor(math.Log10(step)+slack)))
			ticks = append(ticks, plot.Tick{Value: min(max(value, low), high), Label: strconv.FormatFloat(value, 'f', digits, 64) + r.gap})
		}
	}
	return ticks
}

// addSeries draws the figure's series number i, and returns its marks for the legend.
func (f figure) addSeries(p *plot.Plot, s series, i int) ([]plot.Thumbnailer, error) {
	// Okabe and Ito's colours, which colour-blind readers can tell apart. The shapes differ too.
	colours := []color.RGBA{
		{0, 114, 178, 255}, {213, 94, 0, 255}, {0, 158, 115, 255}, {204, 121, 167, 255},
		{0, 0, 0, 255}, {230, 159, 0, 255}, {86, 180, 233, 255},
	}
	shapes := []draw.GlyphDrawer{
		draw.CircleGlyph{}, draw.BoxGlyph{}, draw.PyramidGlyph{}, draw.RingGlyph{}, draw.SquareGlyph{}, draw.TriangleGlyph{},
	}
	line, dots, err := plotter.NewLinePoints(s)
	if err != nil {
		return nil, err
	}
	colour := colours[i%len(colours)]
	line.Color, line.Width = colour, 1.4
	dots.GlyphStyle = draw.GlyphStyle{Color: colour, Radius: 2.8, Shape: shapes[i%len(shapes)]}
	var thumbs []plot.Thumbnailer
	if f.joined {
		p.Add(line)
		thumbs = append(thumbs, line)
	}
	p.Add(dots)
	if f.joined && s.Len() > mostMarked {
		dots.XYs = staggered(dots.XYs, i)
	} else if slices.ContainsFunc(s.points, func(p point) bool { return p.y.Margin > 0 }) {
		bars, err := plotter.NewYErrorBars(s)
		if err != nil {
			return nil, err
		}
		bars.Color, bars.Width = colour, 0.8
		p.Add(bars)
	}
	return append(thumbs, dots), nil
}

// staggered keeps a few points, and other ones for each series number, so that lines that coincide
// can still be told apart.
func staggered(points plotter.XYs, number int) (kept plotter.XYs) {
	const marks = 4
	stride := len(points) / marks
	for i := number % stride; i < len(points); i += stride {
		kept = append(kept, points[i])
	}
	return kept
}
