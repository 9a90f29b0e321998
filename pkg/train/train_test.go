package train_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/snapshot"
	"github.com/usher-rec/usher/pkg/store"
	"github.com/usher-rec/usher/pkg/train"
)

func small(seed uint64) *dataset.Dataset {
	return dataset.Synthetic{Users: 150, Items: 80, Ratings: 4000, Seed: seed}.Build()
}

func planOf(t *testing.T, data *dataset.Dataset, models ...string) *train.Plan {
	t.Helper()
	options := train.DefaultOptions()
	options.Models = models
	plan, err := train.NewPlan(data, options)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustTrain(t *testing.T, plan *train.Plan) *snapshot.Snapshot {
	t.Helper()
	snap, err := plan.Train(t.Context(), train.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	return snap
}

func TestOptionMistakesListWhatIsValid(t *testing.T) {
	for want, options := range map[string]train.Options{
		`no model "hrs3"; choose from baseline,`:                {Models: []string{"hrs3"}},
		`no model "hrs"; choose from`:                           {Set: map[string]string{"hrs.pool": "1"}},
		`"pool" is not of the form model.option`:                {Set: map[string]string{"pool": "1"}},
		`no option "pol"; choose from formula, neighbours,`:     {Set: map[string]string{"hrs1.pol": "1"}},
		`hrs1.pool=many: `:                                      {Set: map[string]string{"hrs1.pool": "many"}},
		`hrs1: formula is "new"; choose from residual, printed`: {Set: map[string]string{"hrs1.formula": "new"}},
		`hrs1: an option is not a finite number`:                {Set: map[string]string{"hrs1.shrink": "NaN"}},
	} {
		_, err := train.NewPlan(small(1), options)
		if _, ok := errors.AsType[train.OptionError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

// On pure noise no model can beat the noise's own deviation, or list better than chance, except
// through a leak of the reporting rows.
func TestFiguresOfPureNoiseShowNoSkill(t *testing.T) {
	const users, items, each = 600, 200, 30
	random := rand.New(rand.NewPCG(1, 2))
	var b dataset.Builder
	for user := range users {
		for _, item := range random.Perm(items)[:each] {
			b.AddRating(fmt.Sprint(user), fmt.Sprint(item), float32(random.IntN(2)*2), dataset.NoTime)
		}
	}
	data, _ := b.Build(nil)
	for _, info := range mustTrain(t, planOf(t, data)).Manifest.Models {
		if rmse := info.Figures.RMSE; info.Kind == model.Rating && (rmse.Count < 500 || rmse.Value < 0.99) {
			t.Errorf("%s has RMSE %+v on noise of deviation 1", info.Name, rmse)
		}
		if gain := info.Figures.NDCGGain; gain.Value > 4*gain.StdErr {
			t.Errorf("%s gains %+v over popular on noise", info.Name, gain)
		}
	}
}

func TestLuckDoesNotChooseTheDefaults(t *testing.T) {
	for seed := range uint64(5) {
		data := dataset.Synthetic{Users: 60, Items: 40, Ratings: 900, Seed: seed}.Build()
		if got := mustTrain(t, planOf(t, data)).Manifest.Defaults; got.Predict != "blend" || got.Recommend != "ranker" {
			t.Errorf("seed %d: the defaults are %+v", seed, got)
		}
	}
}

func TestEventsAloneLeaveOutTheRatingModels(t *testing.T) {
	data := small(1)
	data.Ratings, data.Events = data.Events, data.Ratings
	manifest := mustTrain(t, planOf(t, data)).Manifest
	if manifest.Defaults.Predict != "" || manifest.Defaults.Recommend == model.Popular || manifest.LeftOut["svd"] == "" {
		t.Errorf("defaults %+v, left out %v", manifest.Defaults, manifest.LeftOut)
	}
}

func sameModels(t *testing.T, got, want *snapshot.Snapshot) {
	t.Helper()
	for i, info := range want.Manifest.Models {
		_, gotArrays := got.Models[info.Name].Encode()
		_, wantArrays := want.Models[info.Name].Encode()
		for name, w := range wantArrays {
			g := gotArrays[name]
			if !slices.Equal(g.Floats, w.Floats) || !slices.Equal(g.Ints, w.Ints) || !slices.Equal(g.Longs, w.Longs) || !slices.Equal(g.Bytes, w.Bytes) {
				t.Errorf("%s differs in %s", info.Name, name)
			}
		}
		if !reflect.DeepEqual(got.Manifest.Models[i].Figures, info.Figures) {
			t.Errorf("%s has other figures", info.Name)
		}
	}
	if got.Manifest.Defaults != want.Manifest.Defaults {
		t.Errorf("defaults %+v, want %+v", got.Manifest.Defaults, want.Manifest.Defaults)
	}
}

func TestSpreadRunEqualsOneProcess(t *testing.T) {
	s, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	share := func(ctx context.Context, plan *train.Plan, index uint64, hooks train.Hooks) (*snapshot.Snapshot, []string, error) {
		return plan.TrainShare(ctx, train.Spread{Store: s, Run: "night-1", Index: index, Count: 3}, hooks)
	}

	// The first process dies after storing one of its models.
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	_, _, err = share(ctx, planOf(t, small(1)), 0, train.Hooks{Fitted: func(string, train.Stage, time.Duration) {
		if parts, _ := s.Parts(t.Context(), "night-1"); len(parts) > 1 {
			kill()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	for _, index := range []uint64{2, 1, 1} {
		if snap, missing, err := share(t.Context(), planOf(t, small(1)), index, train.Hooks{}); snap != nil || len(missing) == 0 || err != nil {
			t.Fatalf("share %d: missing %v, %v", index, missing, err)
		}
	}
	for want, plan := range map[string]*train.Plan{"different data": planOf(t, small(2)), "different options": planOf(t, small(1), "hrs1")} {
		if _, _, err := share(t.Context(), plan, 0, train.Hooks{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}

	whole, ids := mustTrain(t, planOf(t, small(1))), map[string]bool{}
	for _, index := range []uint64{0, 2} {
		snap, _, err := share(t.Context(), planOf(t, small(1)), index, train.Hooks{})
		if err != nil {
			t.Fatal(err)
		}
		sameModels(t, snap, whole)
		ids[snap.Manifest.ID] = true
	}
	if len(ids) != 1 {
		t.Errorf("two assemblies of one run have the ids %v", ids)
	}
}
