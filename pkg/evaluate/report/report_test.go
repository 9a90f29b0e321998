package report

import (
	"bytes"
	"encoding/base64"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/evaluate"
	"github.com/usher-rec/usher/pkg/snapshot"
)

func render(t *testing.T, p *Page) string {
	t.Helper()
	var out bytes.Buffer
	if err := p.WriteHTML(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// plotTexts returns the labels of each plot in a page.
func plotTexts(t *testing.T, page string) (plots [][]string) {
	t.Helper()
	for _, match := range regexp.MustCompile(`base64,([^"]*)"`).FindAllStringSubmatch(page, -1) {
		svg := base64.NewDecoder(base64.StdEncoding, strings.NewReader(html.UnescapeString(match[1])))
		var texts []string
		for decoder := xml.NewDecoder(svg); ; {
			token, err := decoder.Token()
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				t.Fatal(err)
			}
			if text, ok := token.(xml.CharData); ok {
				texts = append(texts, string(text))
			}
		}
		plots = append(plots, texts)
	}
	return plots
}

func TestUsersTextStaysText(t *testing.T) {
	const markup = `<b class="x">Tom & 'Jerry'</b>`
	scored := evaluate.Scored{Name: markup, Figures: evaluate.Figures{
		evaluate.RMSE: {Value: 1, StdErr: 0.1, Count: 9}, evaluate.RMSEGain: {Value: 0.5, StdErr: 0.1, Count: 9},
	}}
	page := render(t, Evaluation(&evaluate.Result{
		About: markup, Predict: scored, Models: []evaluate.Scored{scored}, MostListed: []evaluate.Listed{{ID: markup, Title: markup}},
	}, nil))
	if strings.Contains(page, "<b ") || strings.Count(html.UnescapeString(page), markup) < 5 {
		t.Errorf("the text is not kept as text:\n%s", page)
	}
	if plots := plotTexts(t, page); len(plots) != 1 || !slices.Contains(plots[0], markup) {
		t.Errorf("plots: %q", plots)
	}
	for _, reference := range regexp.MustCompile(`(?:src|href)="([^"]*)"|url\(|@import|<script`).FindAllStringSubmatch(page, -1) {
		if !strings.HasPrefix(reference[1], "data:") {
			t.Errorf("the page loads %s", reference[0])
		}
	}
}

func TestHeadlines(t *testing.T) {
	for _, c := range []struct {
		metric      evaluate.Metric
		own, gain   float64
		verdict     Verdict
		claim, part string
	}{
		{evaluate.RMSE, 0.9, 0.1, Better, "a: RMSE 10.0% lower than b", "0.9000 against 1.0000: a gain of 0.1000 (95% interval 0.0804 to 0.1196"},
		{evaluate.RMSE, 1.1, -0.1, Worse, "a: RMSE 10.0% higher than b", "1.1000 against 1.0000"},
		{evaluate.NDCG, 0.3, 0.2, Better, "a: NDCG@10 200.0% higher than b", "0.3000 against 0.1000"},
		{evaluate.NDCG, 0.3, 0.3, Better, "a: NDCG@10 higher than b", "0.3000 against 0.0000"},
		{evaluate.NDCG, 0.3, 0.019, Unclear, "a is not clearly better than b", "-0.0006 to 0.0386"},
	} {
		gain := snapshot.Estimate{Value: c.gain, StdErr: 0.01, Count: 100_000}
		h := headline("", "a", "b", metricColumn(c.metric, 10), snapshot.Estimate{Value: c.own}, gain)
		if h.Verdict != c.verdict || h.Claim != c.claim || !strings.Contains(h.Detail, c.part) {
			t.Errorf("got %+v, want %+v", h, c)
		}
	}
}

func TestPlotsHaveAxesAndLegendsAtAnyRange(t *testing.T) {
	for _, ys := range [][]float64{{0.8, 0.9}, {3, 3}, {0, 0}, {0.1, math.Nextafter(0.1, 1)}, {-1e30, 1e30}, {1, math.NaN(), math.Inf(1)}} {
		line := series{name: "adam"}
		for i, y := range ys {
			line.points = append(line.points, point{float64(i), number(y)})
		}
		f := figure{title: "Title", x: "Epoch", y: "RMSE", joined: true, series: []series{line}}
		texts := plotTexts(t, render(t, &Page{Sections: []Section{{plots: []figure{f}}}}))[0]
		for _, want := range []string{"Title", "Epoch", "RMSE", "adam"} {
			if !slices.Contains(texts, want) {
				t.Errorf("%v: no %q in %q", ys, want, texts)
			}
		}
	}
}

func TestTicks(t *testing.T) {
	for want, span := range map[string][2]float64{
		"0.84 0.86 0.88 0.90 0.92 0.94":      {0.838, 0.951},
		"0.30 0.35 0.40 0.45 0.50 0.55 0.60": {0.3, 0.6},
		"0.0 0.1 0.2 0.3 0.4 0.5":            {-0.02, 0.52},
	} {
		var labels []string
		for _, tick := range (roundTicks{}).Ticks(span[0], span[1]) {
			labels = append(labels, tick.Label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
