package engine

import (
	"math"

	"github.com/usher-rec/usher/pkg/model"
)

const reasonsPerItem = 2

// explain gives each personalised item the likes of the user that it most resembles.
func (e *Engine) explain(l *lister, user model.Query) {
	likes := l.w.Ints(user.Len())[:0]
	for j, item := range user.Ratings.Index {
		if user.Ratings.Value[j] >= e.data.Relevant {
			likes = append(likes, item)
		}
	}
	likes = append(likes, user.Events.Index...)
	if len(likes) == 0 {
		return
	}
	likeness, best := l.w.DirtyFloats(len(likes)), &l.w.best
	own := e.takeWorkspace() // reset for each item, so that memory does not grow with the list
	defer e.release(own)
	for j, item := range l.indices {
		if l.items[j].Source != Personalised {
			continue
		}
		own.Reset()
		e.similar.For(basket(l.indices[j:j+1]), &own.Scratch).Score(likes, likeness)
		best.reset(e.data.Items, reasonsPerItem, math.SmallestNonzeroFloat32)
		for k, like := range likes {
			if like != item {
				best.offer(scored{like, likeness[k]})
			}
		}
		for _, s := range best.items {
			reason := Reason{ID: e.data.Items.At(s.item), Title: e.title(s.item)}
			if at, rated := user.Ratings.Find(s.item); rated {
				reason.Rating, reason.Rated = user.Ratings.Value[at], true
			}
			l.items[j].Reasons = append(l.items[j].Reasons, reason)
		}
	}
}
