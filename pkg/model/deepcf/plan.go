package deepcf

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/usher-rec/usher/pkg/compute/optim"
	"github.com/usher-rec/usher/pkg/model"
)

// What a default run will spend on the model.
const (
	mostRatings     = 12_000_000
	mostStoredBytes = 128 << 20
	// trainingCopies counts the embeddings, their two moments, the anchor, the full gradient, the sum of
	// iterates and the best epoch.
	trainingCopies = 7
)

// Plan implements model.Trainer.
func (o *Options) Plan(budget model.Budget) error {
	if err := o.check(); err != nil {
		return err
	}
	ratings, rows := budget.Data.Ratings.Len(), budget.Data.Users.Len()+budget.Data.FittedItems()
	if o.Factors == 0 {
		o.Factors = 32
		for o.Factors > 8 && o.Factors*rows > 4*ratings { // sparse rows cannot fill many factors
			o.Factors /= 2
		}
	}
	o.Rate = cmp.Or(o.Rate, defaultRate(o.Optimizer))

	const hint = "; name it in --models to fit it anyway"
	stored := int64(len(o.Networks)) * int64(rows) * int64(o.Factors) * 4
	switch {
	case budget.Asked:
		return nil
	case budget.SkipsExtras():
		return model.Extra
	case ratings > mostRatings:
		return model.LeftOut(fmt.Sprintf("it is slow on over %d million ratings%s", mostRatings/1_000_000, hint))
	case stored > mostStoredBytes:
		return model.LeftOut(fmt.Sprintf("its embeddings would add %d MB to the snapshot%s", stored>>20, hint))
	case trainingCopies*stored > budget.Memory/2:
		return model.LeftOut(fmt.Sprintf("it needs %d MB, over half of the memory budget%s", trainingCopies*stored>>20, hint))
	}
	return nil
}

func defaultRate(method optim.Method) float64 {
	switch method {
	case optim.Adagrad:
		return 0.3
	case optim.SVRG:
		return 0.1
	default:
		return 0.02
	}
}

func (o *Options) check() error {
	const mostUnits, mostBatch = 1024, 1 << 16
	if len(o.Networks) == 0 {
		return errors.New("networks is empty; choose from m1, m2 and m3")
	}
	for i, name := range o.Networks {
		layers := slices.Index(networkNames(), name) + 1
		switch {
		case layers == 0:
			return fmt.Errorf("there is no network %q; choose from m1, m2 and m3", name)
		case slices.Contains(o.Networks[:i], name):
			return fmt.Errorf("networks has %s twice", name)
		case layers > len(o.Widths):
			return fmt.Errorf("%s needs %d widths, and widths has %d", name, layers, len(o.Widths))
		}
	}
	switch {
	case len(o.Widths) > len(networkNames()):
		return fmt.Errorf("widths has %d values, and no network has more than three hidden layers", len(o.Widths))
	case slices.ContainsFunc(o.Widths, func(w int) bool { return w < 2 || w > mostUnits || w%2 != 0 }):
		return fmt.Errorf("each of widths must be an even number from 2 to %d", mostUnits)
	case o.Merge != Product && o.Merge != Concatenation:
		return fmt.Errorf("there is no merge %q; choose %s or %s", o.Merge, Product, Concatenation)
	case !slices.Contains(optim.Methods(), o.Optimizer):
		return fmt.Errorf("there is no optimizer %q; choose from %v", o.Optimizer, optim.Methods())
	case o.Factors < 0 || o.Factors > mostUnits:
		return fmt.Errorf("factors must be from 0 to %d", mostUnits)
	case o.Batch < 1 || o.Batch > mostBatch:
		return fmt.Errorf("batch must be from 1 to %d", mostBatch)
	case o.Epochs < 1:
		return errors.New("epochs must be at least 1")
	case o.Patience < 0:
		return errors.New("patience cannot be negative")
	case !(o.Dropout >= 0 && o.Dropout < 1):
		return errors.New("dropout must be at least 0 and below 1")
	case !(o.Warmup >= 0 && o.Warmup <= 1):
		return errors.New("warmup must be from 0 to 1")
	case !(min(o.Rate, o.DenseRate, o.L2, o.Shrink, o.Hold) >= 0):
		return errors.New("rate, dense_rate, l2, shrink and hold cannot be negative")
	}
	return nil
}
