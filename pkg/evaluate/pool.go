package evaluate

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
)

// A list costs a pass over the catalogue, so a model lists for no more users than these allow.
const (
	itemVisits   = 2_000_000_000
	fewestJudges = 2000
)

// pool gathers the test rows of every fold, and each model's answers for them, in one order.
type pool struct {
	about    string
	top      int
	folds    int
	manifest snapshot.Manifest // of the first fold

	rows           int
	actual         []float32
	ratingActivity []int32 // the training rows of each rating's user
	judges         []judge
	judgeNumbers   map[string]int

	models             []*answers
	predict, recommend answers // of whichever model was each fold's default
	mostListed         []Listed
}

// judge is a user whose list was scored in one fold.
type judge struct {
	number   int // the same in every fold
	activity int32
}

// answers is what one model said, for one fold or for all.
type answers struct {
	names     []string // the model of each fold
	predicted []float32
	confusion measure.Confusion
	perJudge  map[Metric][]float64
	perFold   []Figures // those that can only be averaged
	curves    [][]Figures
}

func (a *answers) add(fold *answers) {
	a.names = append(a.names, fold.names...)
	a.predicted = append(a.predicted, fold.predicted...)
	a.confusion = a.confusion.Plus(fold.confusion)
	if a.perJudge == nil {
		a.perJudge = map[Metric][]float64{}
	}
	for metric, values := range fold.perJudge {
		a.perJudge[metric] = append(a.perJudge[metric], values...)
	}
	a.perFold, a.curves = append(a.perFold, fold.perFold...), append(a.curves, fold.curves...)
}

func newPool(about string, top int) *pool {
	return &pool{about: about, top: top, judgeNumbers: map[string]int{}}
}

// model returns the answers of a model, which are empty if it gave none.
func (p *pool) model(name string) *answers {
	if at := slices.IndexFunc(p.models, func(a *answers) bool { return a.names[0] == name }); at >= 0 {
		return p.models[at]
	}
	return new(answers)
}

// add scores one fold.
func (p *pool) add(ctx context.Context, f *fitted, test *dataset.Dataset, setup Setup) error {
	e, err := engine.New(f.Snapshot)
	if err != nil {
		return err
	}
	if p.folds++; p.folds == 1 {
		p.manifest = f.Manifest
	}
	judges, defaults := p.addRows(f.Data, test), f.Manifest.Defaults
	for _, info := range f.Manifest.Models {
		ratings, lists := setup.scores(info, defaults)
		if !ratings && !lists {
			continue
		}
		figures := f.costs[info.Name]
		fold := &answers{names: []string{info.Name}, perFold: []Figures{figures}}
		if info.Name == setup.only {
			fold.curves = [][]Figures{f.curve}
		}
		if ratings && test.Ratings.Len() > 0 {
			if err := fold.rate(ctx, e, info, test, setup); err != nil {
				return fmt.Errorf("scoring %s: %w", info.Name, err)
			}
		}
		if lists && len(judges) > 0 {
			exposure, err := fold.list(ctx, e, judges, p.top)
			if err != nil {
				return fmt.Errorf("scoring %s: %w", info.Name, err)
			}
			if info.Name == defaults.Recommend && p.folds == 1 {
				p.mostListed = mostListed(f.Data, exposure, len(judges))
			}
		}
		p.keep(fold, defaults)
	}
	return nil
}

func (p *pool) keep(fold *answers, defaults snapshot.Defaults) {
	name := fold.names[0]
	all := p.model(name)
	if all.names == nil {
		p.models = append(p.models, all)
	}
	all.add(fold)
	if name == defaults.Predict {
		p.predict.add(fold)
	}
	if name == defaults.Recommend {
		p.recommend.add(fold)
	}
}

// addRows records a fold's test rows, and returns the users whose lists are to be scored.
func (p *pool) addRows(trained, test *dataset.Dataset) []measure.Judge {
	p.rows += test.Len()
	p.actual = append(p.actual, test.Ratings.Value...)
	for user := range test.Users.Len() {
		if count := test.Ratings.Row(user).Len(); count > 0 {
			activity := int32(measure.Activity(trained, test.Users.At(int32(user))))
			p.ratingActivity = append(p.ratingActivity, slices.Repeat([]int32{activity}, count)...)
		}
	}
	if p.top == 0 {
		return nil
	}
	judges := measure.Judges(trained, test, true, max(itemVisits/trained.Items.Len(), fewestJudges))
	for _, j := range judges {
		if _, met := p.judgeNumbers[j.UserID]; !met {
			p.judgeNumbers[j.UserID] = len(p.judgeNumbers)
		}
		p.judges = append(p.judges, judge{p.judgeNumbers[j.UserID], int32(measure.Activity(trained, j.UserID))})
	}
	return judges
}

// ensemble is a model whose members can answer alone.
type ensemble interface {
	Parts() iter.Seq2[string, model.Model]
}

// rate asks one fold's model for the test ratings.
func (a *answers) rate(
	ctx context.Context, e *engine.Engine, info snapshot.ModelInfo, test *dataset.Dataset, setup Setup,
) error {
	var clock stopwatch
	clock.start()
	ratings, err := measure.Predict(ctx, e, info.Name, test)
	clock.stop()
	if err != nil {
		return err
	}
	figures := a.perFold[0]
	a.predicted, a.confusion = ratings.Predicted, ratings.Confusion(e.Snapshot().Data.Relevant)
	figures.putExact(PredictMicros, clock.microsEach(len(a.predicted)))
	if whole, ok := e.Snapshot().Models[info.Name].(ensemble); ok && setup.once {
		for name, part := range whole.Parts() {
			if ratings, err = measure.Predict(ctx, e.With(info, part), info.Name, test); err != nil {
				return err
			}
			figures.put(partRMSE(name), ratings.RMSE())
		}
	}
	return setup.putKnown(ctx, figures, e, info.Name)
}

// list asks one fold's model for the judges' lists, and returns how many lists each item is in.
func (a *answers) list(ctx context.Context, e *engine.Engine, judges []measure.Judge, top int) (map[string]int, error) {
	var clock stopwatch
	clock.start()
	lists, err := measure.Recommend(ctx, e, a.names[0], judges, top)
	clock.stop()
	if err != nil {
		return nil, err
	}
	a.perJudge = map[Metric][]float64{
		NDCG: lists.NDCG(), ListPrecision: lists.Precision(), ListRecall: lists.Recall(),
		MAP: lists.AveragePrecision(), HitRate: lists.Hit(), Novelty: lists.Novelty(e.Snapshot().Data),
	}
	exposure, figures := lists.Exposure(), a.perFold[0]
	figures.putExact(ListMicros, clock.microsEach(len(judges)))
	figures.putExact(Coverage, float64(len(exposure))/float64(max(e.Snapshot().Manifest.Data.ListedItems, 1)))
	return exposure, nil
}

func mostListed(data *dataset.Dataset, exposure map[string]int, lists int) []Listed {
	const shown = 10
	ids := slices.Sorted(maps.Keys(exposure))
	slices.SortStableFunc(ids, func(a, b string) int { return exposure[b] - exposure[a] })
	var most []Listed
	for _, id := range ids[:min(shown, len(ids))] {
		item := Listed{ID: id, Share: float64(exposure[id]) / float64(lists)}
		if data.Catalog != nil {
			item.Title = data.Catalog.Titles.At(data.Items.Index(id))
		}
		most = append(most, item)
	}
	return most
}
