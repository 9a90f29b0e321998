package engine

import (
	"math"

	"github.com/usher-rec/usher/pkg/dataset"
)

// tagIndex serves tag filters, and the answers for items that have tags and no history. It is built
// from the catalogue alone, so items added after training are covered without refitting.
type tagIndex struct {
	byItem, byTag *dataset.Matrix
	weight        []float32 // by tag: higher for the rare, and 0 for a tag that is only for filters
	norm          []float32 // by item: the length of its vector of weights
	bias          []float32 // by tag: the shrunk mean bias of the rated items that carry it
}

// Imagined average items and ratings, which pull a tag's bias and a user's taste for it towards zero.
const (
	tagShrink   = 5
	tasteShrink = 8
)

func (e *Engine) indexTags(raters []int32) *tagIndex {
	catalog := e.data.Catalog
	t := &tagIndex{
		byItem: catalog.ItemTags, byTag: catalog.ItemTags.Transpose(),
		weight: make([]float32, catalog.Tags.Len()), bias: make([]float32, catalog.Tags.Len()),
		norm: make([]float32, e.data.Items.Len()),
	}
	for tag, role := range catalog.Roles {
		items := t.byTag.Row(tag).Index
		if role < dataset.Feature || len(items) < 2 {
			continue
		}
		t.weight[tag] = float32(math.Log1p(float64(len(t.norm)) / float64(len(items))))
		for _, item := range items {
			t.norm[item] += t.weight[tag] * t.weight[tag]
		}
		t.bias[tag] = e.meanBias(items, raters)
	}
	for item, squares := range t.norm {
		t.norm[item] = float32(math.Sqrt(float64(squares)))
	}
	return t
}

// meanBias returns the shrunk mean bias of some items. Each counts by its raters, as it does in the mean
// of all ratings: most items are obscure and rated low, and most ratings go to the others.
func (e *Engine) meanBias(items, raters []int32) float32 {
	var sum, count, squares float64
	for _, item := range items {
		if e.baseline != nil && has(e.rated, item) {
			n := float64(raters[item])
			sum, count, squares = sum+n*float64(e.itemAverages[item]-e.mean), count+n, squares+n*n
		}
	}
	if count == 0 {
		return 0
	}
	return float32(sum / (count + tagShrink*squares/count))
}

// informative reports whether the item shares a tag that models may use with some other item.
func (t *tagIndex) informative(item int32) bool { return t.norm[item] > 0 }

// taste holds a user's errors from baseline, by the tags of the items that they rated.
type taste struct {
	byTag map[int32]struct{ sum, count float32 }
}

func (e *Engine) tasteOf(ratings dataset.Row, userBias float32) *taste {
	t := &taste{byTag: map[int32]struct{ sum, count float32 }{}}
	for j, item := range ratings.Index {
		for _, tag := range e.tags.byItem.Row(int(item)).Index {
			errors := t.byTag[tag]
			errors.sum += ratings.Value[j] - e.itemAverages[item] - userBias
			errors.count++
			t.byTag[tag] = errors
		}
	}
	return t
}

// effect is how far above the mean an informative item should rate: the weighted mean, over its tags,
// of the tag's bias and the user's taste for it.
func (t *tagIndex) effect(item int32, user *taste) float32 {
	var sum, weights float32
	for _, tag := range t.byItem.Row(int(item)).Index {
		errors := user.byTag[tag]
		sum += t.weight[tag] * (t.bias[tag] + errors.sum/(errors.count+tasteShrink))
		weights += t.weight[tag]
	}
	return sum / weights
}

// likeness sets out to each item's mean tag cosine with the seeds.
func (t *tagIndex) likeness(seeds []int32, out []float32, w *workspace) {
	basket, tags := w.Floats(len(t.weight)), []int32{}
	for _, seed := range seeds {
		for _, tag := range t.byItem.Row(int(seed)).Index {
			if t.weight[tag] > 0 {
				if basket[tag] == 0 {
					tags = append(tags, tag)
				}
				basket[tag] += t.weight[tag] / t.norm[seed] / float32(len(seeds))
			}
		}
	}
	clear(out)
	for _, tag := range tags {
		for _, item := range t.byTag.Row(int(tag)).Index {
			out[item] += basket[tag] * t.weight[tag] / t.norm[item]
		}
	}
}
