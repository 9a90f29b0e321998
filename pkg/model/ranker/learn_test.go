package ranker

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// planted draws each list's like in proportion to (ease + 3·ials)² · liking², and similar is noise.
func planted(lists int) *examples {
	random := rand.New(rand.NewPCG(3, 4))
	e := &examples{pickers: pickerNames(), rater: model.Baseline, units: [mostPickers]float64{1, 1, 1, 1}, deviation: 1}
	for range lists {
		list := shortlist{length: random.NormFloat64(), likes: 1, weight: 1, candidates: make([]candidate, 30)}
		like, soonest := 0, math.Inf(1)
		for at := range list.candidates {
			c := &list.candidates[at]
			for p := range c.scores {
				c.scores[p] = float32(random.ExpFloat64())
			}
			c.rating, c.standing = float32(random.NormFloat64()), standing{3 * random.Float32(), -random.Float32()}
			score := float64(c.scores[0]+3*c.scores[1]) / (1 + math.Exp(-1-2*float64(c.rating)))
			if wait := random.ExpFloat64() / (score * score); wait < soonest {
				like, soonest = at, wait
			}
		}
		list.candidates[like].liked = true
		e.lists = append(e.lists, list)
	}
	return e
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	const h = 1e-3
	e, f := planted(20), fit{picks: [mostPickers]bool{true, true, false, true}, rates: true}
	for i := range f.at {
		f.at[i] = math.Sin(float64(i)) / 2
	}
	for i, got := range e.posterior(f).gradient {
		up, down := f, f
		up.at[i], down.at[i] = f.at[i]+h, f.at[i]-h
		if want := (e.posterior(up).loss - e.posterior(down).loss) / (2 * h); math.Abs(got-want) > 0.01 {
			t.Errorf("parameter %d: got %v, want %v", i, got, want)
		}
	}
}

func TestLearnFindsPlantedWeightsAndDropsNoise(t *testing.T) {
	e := planted(3000)
	got := e.choices(e.learn(t.Context(), 0.004))
	_, keptNoise := got[model.Similar]
	ratio, slope := got["ials"]/got["ease"], got[model.Baseline]
	if keptNoise || !(math.Abs(ratio-3) < 0.6 && math.Abs(slope-2) < 0.4 && math.Abs(got[countPower]) < 0.05) {
		t.Errorf("got %v", got)
	}
}

func TestWithNoLikesThePriorDecides(t *testing.T) {
	e := planted(0)
	want, _ := e.prior()
	if got := e.learn(t.Context(), 0.004); got.at != want || got.picks != [mostPickers]bool{true, true, true, true} {
		t.Errorf("got %+v", got)
	}
}

// What is learned must be what is served: the logits, less a constant, are the logarithms of the scores.
func TestLogitsAreThoseOfTheServedScores(t *testing.T) {
	data := dataset.Synthetic{Users: 50, Items: 30, Ratings: 500, Seed: 1}.Build()
	e, job := planted(1), model.Job{Data: data, Members: map[string]model.Model{}}
	e.units, e.deviation = [mostPickers]float64{0.5, 2, 100, 3}, 4
	query, list, standings := model.StoredQuery(data, 0), e.lists[0], standingsOf(data)
	list.length = form.LengthsOf(data).Of(query)
	member := func(score func(c *candidate) float32) model.Model {
		f := &form.Factors{Users: linalg.NewDense(data.Users.Len(), 0), Items: linalg.NewDense(len(standings), 0)}
		for item := range standings {
			list.candidates[item].standing = standings[item]
			f.ItemBias = append(f.ItemBias, score(&list.candidates[item]))
		}
		return f
	}
	for p, name := range e.pickers {
		job.Members[name] = member(func(c *candidate) float32 { return c.scores[p] * float32(e.units[p]) })
	}
	job.Members[e.rater] = member(func(c *candidate) float32 { return data.Relevant + c.rating*float32(e.deviation) })
	f := fit{picks: [mostPickers]bool{true, true, true, true}, rates: true}
	for i := range sharpness {
		f.at[i] = math.Cos(float64(i))
	}

	logits, scores := make([]float64, len(list.candidates)), make([]float32, len(standings))
	f.logits(list, logits, make([]float32, len(logits)*width))
	build(job, e.choices(f), form.LengthsOf(data), standings).For(query, new(model.Scratch)).Score(nil, scores)
	for item, score := range scores {
		if got, want := math.Log(float64(score/scores[0])), logits[item]-logits[0]; !(math.Abs(got-want) < 1e-3) {
			t.Errorf("item %d: served %v, learned %v", item, got, want)
		}
	}
}
