// Package report lays results out as a page of tables and plots, and draws it as one HTML file that
// needs nothing else. The command line prints the same tables.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// Page is a report.
type Page struct {
	Title     string
	Headlines []Headline
	Facts     []string // sentences on the data and the method
	Sections  []Section
}

// Headline is a gain that the page opens with.
type Headline struct {
	Label   string // what was measured, and where
	Claim   string // the gain in a few words
	Detail  string // the figures, with the interval
	Verdict Verdict
}

// Verdict says on which side of zero a gain's 95% interval lies.
type Verdict string

// The verdicts.
const (
	Better  Verdict = "better"
	Unclear Verdict = "unclear"
	Worse   Verdict = "worse"
)

// Section is a table with its plots.
type Section struct {
	Name        string // for programs
	Title, Note string
	Columns     []Column
	Rows        [][]Cell
	// Detail marks a long table, which a terminal leaves out and the page folds away.
	Detail bool
	// PlotsFirst puts the plots above the table.
	PlotsFirst bool

	plots []figure
}

// Column heads a table's column.
type Column struct {
	Name, Title string
	// Text columns hold no numbers. Interval columns hold numbers that may have a margin.
	Text, Interval bool
	digits         int     // after the point
	least          float64 // if positive, smaller numbers are shown as less than it
}

// Cell is a text, or a number with the margin of its 95% interval. An absent number or margin is NaN.
type Cell struct {
	Text           string
	Number, Margin float64
}

func text(s string) Cell    { return Cell{s, math.NaN(), math.NaN()} }
func number(x float64) Cell { return Cell{"", x, math.NaN()} }

func estimate(e snapshot.Estimate) Cell {
	if e.Count == 0 {
		return text("")
	}
	return Cell{"", e.Value, measure.Margin(e)}
}

// Format returns a cell's value and margin as people read them. Either may be empty.
func (c Column) Format(cell Cell) (value, margin string) {
	if math.IsNaN(cell.Number) {
		return cell.Text, ""
	}
	if c.Interval && !math.IsNaN(cell.Margin) {
		margin = "±" + c.number(cell.Margin)
	}
	return c.number(cell.Number), margin
}

func (c Column) number(x float64) string {
	if c.least > 0 && x < c.least {
		return "<" + c.number(c.least)
	}
	return strconv.FormatFloat(x, 'f', c.digits, 64)
}

func textColumn(name, title string) Column { return Column{Name: name, Title: title, Text: true} }

func gainColumn(title string) Column {
	return Column{Name: "gain", Title: title, Interval: true, digits: 4}
}

func pColumn() Column { return Column{Name: "p", Title: "p", digits: 4, least: 1e-4} }

// metricColumn describes a metric. Top is the length of the lists.
func metricColumn(metric evaluate.Metric, top int) Column {
	at := "@" + strconv.Itoa(top)
	withInterval := func(title string) Column { return Column{Title: title, Interval: true, digits: 4} }
	plain := func(title string, digits int) Column { return Column{Title: title, digits: digits} }
	c, known := map[evaluate.Metric]Column{
		evaluate.RMSE:           withInterval("RMSE"),
		evaluate.MSE:            withInterval("MSE"),
		evaluate.MAE:            withInterval("MAE"),
		evaluate.Pearson:        withInterval("Pearson"),
		evaluate.Cosine:         withInterval("Cosine"),
		evaluate.Precision:      withInterval("Precision"),
		evaluate.Recall:         withInterval("Recall"),
		evaluate.F:              withInterval("F"),
		evaluate.FCallingAll:    plain("F, calling all likes", 4),
		evaluate.RMSEGain:       withInterval("RMSE gain over baseline"),
		evaluate.BaselineRMSE:   plain("RMSE of baseline", 4),
		evaluate.KnownRMSE:      plain("RMSE on known cells", 4),
		evaluate.NDCG:           withInterval("NDCG" + at),
		evaluate.ListPrecision:  withInterval("Precision" + at),
		evaluate.ListRecall:     withInterval("Recall" + at),
		evaluate.MAP:            withInterval("MAP" + at),
		evaluate.HitRate:        withInterval("Hit rate" + at),
		evaluate.Coverage:       plain("Coverage", 3),
		evaluate.Novelty:        plain("Novelty (bits)", 2),
		evaluate.NDCGGain:       withInterval("NDCG gain over popular"),
		evaluate.FitSeconds:     plain("Fit time (s)", 2),
		evaluate.FitCPUSeconds:  plain("Fit CPU time (s)", 2),
		evaluate.GFLOPs:         plain("GFLOP", 1),
		evaluate.PredictMicros:  plain("CPU time a rating (µs)", 2),
		evaluate.ListMicros:     plain("CPU time a list (µs)", 1),
		evaluate.Step:           plain("Epoch or round", 0),
		evaluate.SummaryColumns: plain("Summary columns", 0),
		evaluate.SummaryCells:   plain("Filled cells", 0),
		evaluate.SummaryDensity: plain("Density", 3),
		evaluate.Rank:           plain("Rank used", 0),
	}[metric]
	if !known {
		c = plain("RMSE of "+strings.ToUpper(strings.TrimPrefix(string(metric), "rmse_")), 4)
	}
	c.Name = string(metric)
	return c
}

// addMetrics appends a column for each metric that some row has. Figures holds one entry a row.
func (s *Section) addMetrics(figures []evaluate.Figures, top int, metrics ...evaluate.Metric) {
	for _, metric := range metrics {
		if !slices.ContainsFunc(figures, func(f evaluate.Figures) bool { return f[metric].Count > 0 }) {
			continue
		}
		s.Columns = append(s.Columns, metricColumn(metric, top))
		for i, f := range figures {
			s.Rows[i] = append(s.Rows[i], estimate(f[metric]))
		}
	}
}

// add appends the sections that have rows.
func (p *Page) add(sections ...Section) {
	p.Sections = append(p.Sections, slices.DeleteFunc(sections, func(s Section) bool { return len(s.Rows) == 0 })...)
}

// headline states a model's gain over a reference. Own is its figure of the metric.
func headline(label, subject, reference string, metric Column, own, gain snapshot.Estimate) Headline {
	h := Headline{Label: label, Verdict: Unclear, Claim: fmt.Sprintf("%s is not clearly better than %s", subject, reference)}
	other, direction := own.Value-gain.Value, map[Verdict]string{Better: "higher", Worse: "lower"}
	if evaluate.Metric(metric.Name).IsError() {
		other, direction = own.Value+gain.Value, map[Verdict]string{Better: "lower", Worse: "higher"}
	}
	margin := measure.Margin(gain)
	if gain.Value > margin {
		h.Verdict = Better
	} else if gain.Value < -margin {
		h.Verdict = Worse
	}
	if h.Verdict != Unclear {
		size := ""
		if other > 0 {
			size = fmt.Sprintf("%.1f%% ", 100*math.Abs(gain.Value)/other)
		}
		h.Claim = fmt.Sprintf("%s: %s %s%s than %s", subject, metric.Title, size, direction[h.Verdict], reference)
	}
	h.Detail = fmt.Sprintf("%s %.4f against %.4f: a gain of %.4f", metric.Title, own.Value, other, gain.Value)
	if gain.Count > 1 {
		h.Detail += fmt.Sprintf(" (95%% interval %.4f to %.4f, n = %s)", gain.Value-margin, gain.Value+margin, count(gain.Count))
	}
	if subject == reference {
		h.Claim, h.Detail = "No model is ahead of "+reference, fmt.Sprintf("%s %.4f", metric.Title, own.Value)
	}
	h.Detail += "."
	return h
}

func count(n int) string { return humanize.Comma(int64(n)) }

// describeData is a sentence that starts with lead, such as "Trained on".
func describeData(lead string, d snapshot.DataSummary) string {
	var rows []string
	if d.Ratings > 0 {
		rows = append(rows, fmt.Sprintf("%s ratings from %g to %g (a like is %g or more)",
			count(d.Ratings), d.Scale.Min, d.Scale.Max, d.Relevant))
	}
	if d.Events > 0 {
		rows = append(rows, count(d.Events)+" events")
	}
	return fmt.Sprintf("%s %s, by %s users of %s items.", lead, strings.Join(rows, " and "), count(d.Users), count(d.Items))
}

const intervalsFact = "± and error bars mark 95% confidence intervals."
