package engine_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/engine"
)

func TestPredictMarksEachFallback(t *testing.T) {
	e := shop(t)
	// Tag x has items a and d, 1 and 0 above the mean, with 2 raters and 1. That is a mean of 2/3 over
	// the worth of 9/5 items, beside 5 imagined ones. Ann's bias is 0.5, so her 5 for a is 0.5 above
	// baseline, and her taste for x is 0.5/(1+8).
	const tagBias, annsTaste = 2.0 / 3 * 1.8 / (1.8 + 5), 0.5 / 9
	for _, c := range []struct {
		user, item, model string
		rating            float64
		source            engine.Source
	}{
		{"ann", "d", "fixed", 3.5, engine.Personalised},
		{"ann", "a", "fixed", 5, engine.Personalised},
		{"ann", "b", "fixed", 1, engine.Personalised},
		{"ann", "c", "fixed", 2.5, engine.Baseline},
		{"ann", "new", "", 3.5 + tagBias + annsTaste, engine.Tags},
		{"ann", "e", "", 3.5, engine.UserAverage},
		{"ann", "unheard of", "", 3.5, engine.UserAverage},
		{"cy", "b", "", 2.5, engine.ItemAverage},
		{"stranger", "a", "fixed", 4, engine.ItemAverage},
		{"stranger", "new", "", 3 + tagBias, engine.Tags},
		{"", "unheard of", "", 3, engine.Average},
	} {
		answer, err := e.Predict(engine.Subject{UserID: c.user, Model: c.model}, []string{"e", c.item})
		if err != nil {
			t.Fatal(err)
		}
		if got := answer.Ratings[1]; math.Abs(float64(got.Rating)-c.rating) > 1e-6 || got.Source != c.source {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestRecentRatingsCountAtOnce(t *testing.T) {
	e, recent := shop(t), []engine.Recent{{ItemID: "c", Rating: 4, Rated: true}}
	answer, _ := e.Predict(engine.Subject{Recent: recent}, []string{"a"})
	if want := (engine.Prediction{Rating: 4.25, Source: engine.Personalised}); answer.Ratings[0] != want || answer.RecentIgnored {
		t.Errorf("a visitor got %+v", answer)
	}
	answer, _ = e.Predict(engine.Subject{UserID: "ann", Recent: recent, Model: "fixed"}, []string{"d"})
	if answer.Ratings[0].Rating != 3.5 || !answer.RecentIgnored {
		t.Errorf("a model that cannot fold in gave %+v", answer)
	}
}

func TestBadRequestsNameTheField(t *testing.T) {
	rated := func(rating float32) []engine.Recent {
		return []engine.Recent{{ItemID: "a"}, {ItemID: "unheard of", Rating: rating, Rated: true}}
	}
	for want, subject := range map[string]engine.Subject{
		`model: the snapshot has no model "svd"; choose from baseline, fixed`: {Model: "svd"},
		`model: "picks" is a ranking model`:                                   {Model: "picks"},
		"recent_ratings[1].rating: 6 is not on the scale, 1 to 5":             {Recent: rated(6)},
		"recent_ratings[1].rating: NaN is not on the scale":                   {Recent: rated(nan())},
	} {
		_, err := shop(t).Predict(subject, []string{"a"})
		if _, ok := errors.AsType[*engine.RequestError](err); !ok || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func describe(list engine.List) string {
	names := map[engine.Source]string{engine.Personalised: "", engine.Tags: "/tags", engine.Popular: "/popular", engine.Unknown: "/unknown"}
	var items []string
	for _, item := range list.Items {
		items = append(items, item.ID+names[item.Source])
	}
	return strings.Join(items, " ")
}

func TestSimilarFallsBackOnTagsAndThenPopularity(t *testing.T) {
	for seed, want := range map[string]string{
		"a":          "c d/tags new/tags b/popular e/popular",
		"new":        "a/tags d/tags b/popular c/popular e/popular",
		"unheard of": "a/popular d/popular b/popular c/popular e/popular new/popular",
	} {
		list, err := shop(t).Similar(t.Context(), engine.SimilarRequest{ItemIDs: []string{seed, seed}, Count: 10})
		if got := describe(list); err != nil || got != want {
			t.Errorf("like %s: got %s, %v; want %s", seed, got, err, want)
		}
	}
}

func TestListCarriesTitlesRatingsAndReasons(t *testing.T) {
	list, err := shop(t).Recommend(t.Context(), engine.ListRequest{Subject: engine.Subject{UserID: "ann"}, Count: 2, Reasons: true})
	if err != nil {
		t.Fatal(err)
	}
	// Ann liked a alone, which resembles c and not d.
	const want = "[{d Title d 3 0 3.5 true []} {c Title c 2 0 2.5 true [{a Title a 5 true}]}]"
	if got := fmt.Sprint(list.Items); got != want || !list.More || list.Model != "picks" {
		t.Errorf("got %+v, want %s", list, want)
	}
}
