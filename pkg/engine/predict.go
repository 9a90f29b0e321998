package engine

import "github.com/usher-rec/usher/pkg/model"

// Predict rates each item for one user. An unknown user or item gets a marked fallback.
func (e *Engine) Predict(subject Subject, itemIDs []string) (Predictions, error) {
	if e.predictor == nil {
		return Predictions{}, ErrNoRatings
	}
	m, err := e.choose(subject.Model, e.predictor, model.Rating)
	if err != nil {
		return Predictions{}, err
	}
	w := e.takeWorkspace()
	defer e.release(w)
	h, err := e.historyOf(subject, w)
	if err != nil {
		return Predictions{}, err
	}
	items := w.Ints(len(itemIDs))
	for j, id := range itemIDs {
		items[j] = e.data.Items.Index(id)
	}
	return Predictions{Answer: h.answer(m), Ratings: e.rate(m, &h, items, w)}, nil
}

// rate predicts items, where -1 is an unknown one.
func (e *Engine) rate(m *served, h *history, items []int32, w *workspace) []Prediction {
	var scores []float32 // the model's, for the rated items alone
	if query := h.queryFor(m); query.Ratings.Len() > 0 {
		rated := w.Ints(len(items))[:0]
		for _, item := range items {
			if has(e.rated, item) {
				rated = append(rated, item)
			}
		}
		if len(rated) > 0 {
			scores = w.DirtyFloats(len(rated))
			m.For(query, &w.Scratch).Score(rated, scores)
		}
	}
	predictions := make([]Prediction, len(items))
	fallback := fallback{Engine: e, query: h.merged, w: w}
	for j, item := range items {
		answered := false
		if scores != nil && has(e.rated, item) {
			predictions[j], answered, scores = Prediction{scores[0], Personalised}, finite(scores[0]), scores[1:]
		}
		if !answered {
			predictions[j] = fallback.rate(item)
		}
		predictions[j].Rating = e.data.Scale.Clip(predictions[j].Rating)
	}
	return predictions
}

// fallback rates what a model cannot, for one user.
type fallback struct {
	*Engine
	query model.Query
	w     *workspace

	biasKnown bool
	userBias  float32
	taste     *taste
}

func (f *fallback) rate(item int32) Prediction {
	hasRatings := f.query.Ratings.Len() > 0
	switch {
	case has(f.rated, item) && hasRatings:
		return Prediction{f.itemAverages[item] + f.bias(), Baseline}
	case has(f.rated, item):
		return Prediction{f.itemAverages[item], ItemAverage}
	case item >= 0 && f.tags != nil && f.tags.informative(item):
		if f.taste == nil {
			f.taste = f.tasteOf(f.query.Ratings, f.bias())
		}
		return Prediction{f.mean + f.bias() + f.tags.effect(item, f.taste), Tags}
	case hasRatings:
		return Prediction{f.mean + f.bias(), UserAverage}
	}
	return Prediction{f.mean, Average}
}

// bias is how far above the average the user rates: baseline's gap on any one item.
func (f *fallback) bias() float32 {
	if !f.biasKnown && f.query.Ratings.Len() > 0 {
		item, score := f.query.Ratings.Index[:1], f.w.DirtyFloats(1)
		f.baseline.For(f.query, &f.w.Scratch).Score(item, score)
		if bias := score[0] - f.itemAverages[item[0]]; finite(bias) {
			f.userBias = bias
		}
		f.biasKnown = true
	}
	return f.userBias
}
