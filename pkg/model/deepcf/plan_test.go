package deepcf

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
)

// sized returns data that has counts and nothing else.
func sized(users, items, ratings int) *dataset.Dataset {
	ids := func(n int) *dataset.IDs { return dataset.NewIDs(make([]string, n)) }
	return &dataset.Dataset{Users: ids(users), Items: ids(items), Ratings: &dataset.Matrix{Index: make([]int32, ratings)}}
}

func TestPlanSizesOrLeavesOut(t *testing.T) {
	const plenty = 4 << 30
	small, huge := sized(6000, 4000, 1_000_000), sized(160_000, 60_000, 25_000_000)
	for _, c := range []struct {
		budget  model.Budget
		factors int
		reason  string
	}{
		{model.Budget{Data: small, Memory: plenty}, 32, ""},
		{model.Budget{Data: sized(20_000, 12_000, 150_000), Memory: plenty}, 16, ""},
		{model.Budget{Data: small, Memory: plenty, Fast: true}, 32, "the preset is fast"},
		{model.Budget{Data: small, Memory: 32 << 20}, 32, "memory budget"},
		{model.Budget{Data: huge, Memory: plenty}, 32, "12 million ratings"},
		{model.Budget{Data: huge, Fast: true, Asked: true}, 32, ""},
		{model.Budget{Data: sized(1_000_000, 1_000_000, 5_000_000), Memory: plenty}, 8, "183 MB to the snapshot"},
	} {
		o := DefaultOptions()
		err := o.Plan(c.budget)
		reason, _ := errors.AsType[model.LeftOut](err)
		if o.Factors != c.factors || (err == nil) != (c.reason == "") || !strings.Contains(string(reason), c.reason) {
			t.Errorf("got %d factors and %v; want %d and %q", o.Factors, err, c.factors, c.reason)
		}
	}
}

func TestPlanNamesTheBadOption(t *testing.T) {
	for want, change := range map[string]func(*Options){
		"networks is empty":  func(o *Options) { o.Networks = nil },
		`no network "m4"`:    func(o *Options) { o.Networks = []string{"m4"} },
		"m1 twice":           func(o *Options) { o.Networks = []string{"m1", "m1"} },
		"m3 needs 3 widths":  func(o *Options) { o.Widths = []int{8, 8} },
		"widths has 4":       func(o *Options) { o.Widths = []int{8, 8, 8, 8} },
		"even number":        func(o *Options) { o.Widths = []int{8, 7, 8} },
		`no merge "sum"`:     func(o *Options) { o.Merge = "sum" },
		`no optimizer "sgd"`: func(o *Options) { o.Optimizer = "sgd" },
		"factors":            func(o *Options) { o.Factors = 1 << 20 },
		"batch":              func(o *Options) { o.Batch = 0 },
		"epochs":             func(o *Options) { o.Epochs = 0 },
		"patience":           func(o *Options) { o.Patience = -1 },
		"dropout":            func(o *Options) { o.Dropout = 1 },
		"warmup":             func(o *Options) { o.Warmup = 3 },
		"l2":                 func(o *Options) { o.L2 = math.NaN() },
	} {
		o := DefaultOptions()
		change(o)
		if err := o.Plan(model.Budget{Data: sized(1, 1, 1), Fast: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
