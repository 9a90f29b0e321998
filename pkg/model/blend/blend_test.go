package blend_test

import (
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/bayes"
	"github.com/usher-rec/usher/pkg/model/blend"
	"github.com/usher-rec/usher/pkg/model/modeltest"
)

func TestContracts(t *testing.T) {
	modeltest.Run(t, blend.Name, map[string]string{"bayes.sweeps": "12"})
}

func TestOnMovieLens(t *testing.T) {
	data, held := modeltest.HoldOut(modeltest.Real(t, "ml-1m/ratings.dat"))
	stored := func(user int32) model.Query { return model.StoredQuery(data, user) }
	snap := modeltest.Fit(t, data, blend.Name, nil)
	got, base := modeltest.RMSE(snap.Models[blend.Name], held, stored), modeltest.RMSE(snap.Models[bayes.Name], held, stored)
	info, _ := snap.Manifest.Model(blend.Name)
	t.Logf("RMSE %.4f, the snapshot says %.4f, and bayes has %.4f", got, info.Figures.RMSE.Value, base)
	if got > 0.816 || got > base-0.003 {
		t.Error("blend does not beat the best published figure, or gains little on bayes")
	}
	if gap := info.Figures.RMSE.Value - got; max(gap, -gap) > 0.015 {
		t.Error("the snapshot's figure misleads")
	}

	stranger := func(e dataset.Entry) bool { return e.User%10 == 0 }
	without := modeltest.Fit(t, data.Filter(func(e dataset.Entry) bool { return !stranger(e) }), blend.Name, nil)
	held = held.Filter(stranger)
	trainedIn := modeltest.RMSE(snap.Models[blend.Name], held, stored)
	got = modeltest.RMSE(without.Models[blend.Name], held, func(user int32) model.Query {
		return model.Query{User: -1, Changed: true, Ratings: data.Ratings.Row(int(user))}
	})
	if t.Logf("folded in %.4f, trained in %.4f", got, trainedIn); got > trainedIn+0.015 {
		t.Error("fold-in loses over 0.015")
	}
}
