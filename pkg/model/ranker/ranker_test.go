package ranker_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/measure"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/modeltest"
	"github.com/usher-rec/usher/pkg/train"
)

func TestContracts(t *testing.T) { modeltest.Run(t, "ranker", nil) }

// serve trains the named models, and no others that the ranker could use.
func serve(t testing.TB, data *dataset.Dataset, set map[string]string, models ...string) *engine.Engine {
	t.Helper()
	options := train.DefaultOptions()
	options.Models, options.Set = models, set
	plan, err := train.NewPlan(data, options)
	if err != nil {
		t.Fatal(err)
	}
	snap, err := plan.Train(t.Context(), train.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	e, err := engine.New(snap)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestOnMovieLens(t *testing.T) {
	data, held := modeltest.HoldOut(modeltest.Real(t, "ml-1m/ratings.dat"))
	judges := measure.Judges(data, held, false, 0)
	stranger := func(user int32) bool { return user%5 == 0 }
	strangers := slices.DeleteFunc(slices.Clone(judges), func(j measure.Judge) bool { return !stranger(data.Users.Index(j.UserID)) })

	stored := func(e *engine.Engine, name string, judges []measure.Judge) float64 {
		lists, err := measure.Recommend(t.Context(), e, name, judges, 10)
		if err != nil {
			t.Fatal(err)
		}
		return measure.Mean(lists.NDCG()).Value
	}
	published := map[string]string{
		"ease.items": "-1", "ease.weights": "-1", "ease.l2": "500", "ease.item_l2": "0", "ease.damping": "0", "ease.grading": "0",
	}
	trained := serve(t, data, nil, "ranker", "ease", "ials")
	got, ease := stored(trained, "ranker", judges), stored(serve(t, data, published, "ease"), "ease", judges)
	if t.Logf("NDCG@10 %.4f, and the published ease has %.4f", got, ease); got < 1.06*ease {
		t.Error("the ranker is not 6% ahead, as it should be even with baseline for its rating model")
	}

	without := serve(t, data.Filter(func(e dataset.Entry) bool { return !stranger(e.User) }), nil, "ranker", "ease", "ials")
	got, trainedIn := sent(t, without, "ranker", data, strangers, data.FittedItems(), false), stored(trained, "ranker", strangers)
	if t.Logf("folded in %.4f, trained in %.4f", got, trainedIn); got < 0.95*trainedIn {
		t.Error("fold-in loses over 5%")
	}
	for _, earliest := range []bool{false, true} {
		got, popular := sent(t, without, "ranker", data, strangers, 5, earliest), sent(t, without, model.Popular, data, strangers, 5, earliest)
		if t.Logf("with five ratings (the earliest: %t) %.4f, and popular has %.4f", earliest, got, popular); got <= popular {
			t.Error("five ratings do not beat popular")
		}
	}
}

// sent returns the NDCG@10 of visitors whose requests carry up to limit of their ratings in data, and
// exclude the rest.
func sent(t *testing.T, e *engine.Engine, name string, data *dataset.Dataset, judges []measure.Judge, limit int, earliest bool) float64 {
	random, lists := rand.New(rand.NewPCG(1, 2)), measure.Lists{N: 10, Judges: judges, Items: make([][]string, len(judges))}
	for j, judge := range judges {
		user, request := data.Users.Index(judge.UserID), engine.ListRequest{Count: 10, Subject: engine.Subject{Model: name}}
		row, times := data.Ratings.Row(int(user)), data.Ratings.Time[data.Ratings.Starts[user]:]
		order := random.Perm(row.Len())
		if earliest {
			slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(times[a], times[b]) })
		}
		for _, at := range order {
			id := data.Items.At(row.Index[at])
			if request.Filter.Exclude = append(request.Filter.Exclude, id); len(request.Recent) < limit {
				request.Recent = append(request.Recent, engine.Recent{ItemID: id, Rating: row.Value[at], Rated: true})
			}
		}
		list, err := e.Recommend(t.Context(), request)
		if err != nil {
			t.Fatal(err)
		}
		for _, item := range list.Items {
			lists.Items[j] = append(lists.Items[j], item.ID)
		}
	}
	return measure.Mean(lists.NDCG()).Value
}

func BenchmarkRecommend(b *testing.B) {
	data := dataset.Synthetic{Users: 6000, Items: 3700, Ratings: 900_000}.Build()
	e := serve(b, data, nil, "ranker", "ease", "ials", "bayes")
	for name, recent := range map[string][]engine.Recent{"stored": nil, "folded": {{ItemID: data.Items.At(0), Rating: 5, Rated: true}}} {
		b.Run(name, func(b *testing.B) {
			for user := 0; b.Loop(); user++ {
				subject := engine.Subject{UserID: data.Users.At(int32(user % data.Users.Len())), Recent: recent, Model: "ranker"}
				if _, err := e.Recommend(b.Context(), engine.ListRequest{Subject: subject, Count: 10}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
