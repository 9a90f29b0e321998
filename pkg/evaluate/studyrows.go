package evaluate

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
	"github.com/usher-rec/usher/pkg/model/neighbours"
)

const trainShareFactor = "train_share"

// whole returns the value of a factor that must be a whole number in a range.
func (in trialInput) whole(factor string, least, most int) (int, error) {
	n, err := strconv.Atoi(in.point.Get(factor))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("%s must be a whole number from %d to %d", factor, least, most)
	}
	return n, nil
}

// trainShare trains on a percentage of the rows, and tests on the rest.
func trainShare(_ context.Context, in trialInput) (Splits, error) {
	percent, err := in.whole(trainShareFactor, 1, 99)
	if err != nil {
		return Splits{}, err
	}
	in.splitter.TestShare = float64(100-percent) / 100
	return in.splitter.Split(in.data)
}

func describeSummary(data *dataset.Dataset, figures Figures) {
	if data.TagsOf(dataset.Summary) == nil {
		return
	}
	columns, cells := neighbours.SummarySize(data)
	figures.putExact(SummaryColumns, float64(columns))
	figures.putExact(SummaryCells, float64(cells))
	figures.putExact(SummaryDensity, float64(cells)/float64(columns*data.Users.Len()))
}

// changedCells blanks known cells of the training rows, or fills unknown ones with means.
func changedCells(_ context.Context, in trialInput) (Splits, error) {
	const most = 1_000_000
	cells, err := in.whole("cells", -most, most)
	if err != nil {
		return Splits{}, err
	}
	splits, err := in.splitter.Split(in.data)
	return Splits{splits.About, func(yield func(Split) bool) {
		for split := range splits.All {
			random := rand.New(rand.NewPCG(in.splitter.Seed, 0))
			if cells < 0 {
				split.Train = blank(split.Train, -cells, random)
			} else {
				split.Train = fill(split.Train, cells, strings.HasPrefix(in.point.Get("fill"), "user"), random)
			}
			if !yield(split) {
				return
			}
		}
	}}, err
}

// blank removes n ratings at random.
func blank(d *dataset.Dataset, n int, random *rand.Rand) *dataset.Dataset {
	out, left := *d, d.Ratings.Len()
	out.Ratings = d.Ratings.Filter(func(dataset.Entry) bool {
		drop := random.IntN(left) < n
		if left--; drop {
			n--
		}
		return !drop
	})
	return &out
}

// fill gives n unknown cells their user's or item's mean, or fewer if such cells are hard to find.
func fill(d *dataset.Dataset, n int, byUser bool, random *rand.Rand) *dataset.Dataset {
	const drawsEach = 100
	byItem, filled := d.Ratings.Transpose(), map[[2]int]bool{}
	b := builderOf(d, func(item int32) int32 { return item })
	for draws := 0; len(filled) < n && draws < n*drawsEach && d.Len() > 0; draws++ {
		user, item := random.IntN(d.Users.Len()), random.IntN(d.FittedItems())
		ofUser, ofItem := d.Ratings.Row(user), byItem.Row(item)
		if _, known := ofUser.Find(int32(item)); known || filled[[2]int{user, item}] || min(ofUser.Len(), ofItem.Len()) == 0 {
			continue
		}
		ratings := ofItem.Value
		if byUser {
			ratings = ofUser.Value
		}
		var sum float64
		for _, rating := range ratings {
			sum += float64(rating)
		}
		filled[[2]int{user, item}] = true
		b.AddRating(d.Users.At(int32(user)), d.Items.At(int32(item)), float32(sum/float64(len(ratings))), dataset.NoTime)
	}
	return rebuilt(b, d, func(int32) bool { return true })
}

// artificialRows splits a full artificial matrix, of which a percentage has been blanked.
func artificialRows(ctx context.Context, in trialInput) (Splits, error) {
	percent, err := in.whole("sparsity", 0, 99)
	if err != nil {
		return Splits{}, err
	}
	full, err := artificialMatrix(ctx, in)
	if err != nil {
		return Splits{}, err
	}
	random := rand.New(rand.NewPCG(in.splitter.Seed, 1))
	return in.splitter.Split(blank(full, full.Len()*percent/100, random))
}

// artificialMatrix reconstructs the ratings of the most active users and items, and adds noise.
func artificialMatrix(ctx context.Context, in trialInput) (*dataset.Dataset, error) {
	const (
		mostEachWay = 1000 // users, and items: the matrix is dense
		keptShare   = 0.8
		noiseShare  = 0.5 // of the ratings' standard deviation
	)
	byItem := in.data.Ratings.Transpose()
	users, items := largest(byItem.ColumnCounts(), mostEachWay), largest(in.data.Ratings.ColumnCounts(), mostEachWay)
	core := &dataset.Dataset{
		Users: in.data.Users, Items: in.data.Items, Scale: in.data.Scale, Relevant: in.data.Relevant,
		Ratings: in.data.Ratings.Filter(func(e dataset.Entry) bool { return users[e.User] && items[e.Item] }),
		Events:  dataset.EmptyMatrix(in.data.Users.Len(), in.data.FittedItems()),
	}
	core = compact(core)
	settings := []Setting{{"svd.fill", "zero"}, {"svd.rounds", "1"}, {"svd.shrink", "0"}, {"svd.rank", in.point.Get("source_rank")}}
	f, err := Setup{Train: in.options, once: true}.of("svd", settings).fit(ctx, Split{Train: core})
	if err != nil {
		return nil, err
	}
	// The noise is added to the reconstruction itself, so the engine must not clip it.
	core.Scale = dataset.Scale{Min: -math.MaxFloat32, Max: math.MaxFloat32}
	e, err := engine.New(f.Snapshot)
	if err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(in.splitter.Seed, 2))
	kept := func(ids *dataset.IDs) (names []string) {
		for _, i := range random.Perm(ids.Len())[:int(math.Ceil(keptShare*float64(ids.Len())))] {
			names = append(names, ids.At(int32(i)))
		}
		return names
	}
	levels, itemIDs := slices.Compact(slices.Sorted(slices.Values(core.Ratings.Value))), kept(core.Items)
	_, deviation := core.Moments()
	var b dataset.Builder
	for _, user := range kept(core.Users) {
		answer, err := e.Predict(engine.Subject{UserID: user, Model: "svd"}, itemIDs)
		if err != nil {
			return nil, err
		}
		for j, p := range answer.Ratings {
			b.AddRating(user, itemIDs[j], nearest(levels, p.Rating+float32(random.NormFloat64()*noiseShare*deviation)), dataset.NoTime)
		}
	}
	full, _ := b.Build(nil)
	full.Scale, full.Relevant = in.data.Scale, in.data.Relevant
	return full, nil
}

// nearest returns the closest of levels, which are sorted.
func nearest(levels []float32, x float32) float32 {
	above, _ := slices.BinarySearch(levels, x)
	low, high := levels[max(above-1, 0)], levels[min(above, len(levels)-1)]
	if x-low < high-x {
		return low
	}
	return high
}
