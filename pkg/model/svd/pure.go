package svd

import (
	"context"
	"errors"
	"math"

	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// PureSpec describes PureSVD to the catalog.
func PureSpec() model.Spec {
	return model.Spec{
		Name: "puresvd", Summary: "one truncated SVD of who picked what",
		Kind: model.Ranking, FoldsIn: true,
		New: func() model.Trainer { return &PureOptions{Grading: 0.3, Passes: 5} },
	}
}

// PureOptions are the settings of PureSVD.
type PureOptions struct {
	Rank    int     `json:"rank" help:"Singular values kept; 0 chooses on held-out rows."`
	Grading float64 `json:"grading" help:"Rise in a cell's value for each standard deviation of its rating or log count."`
	Passes  int     `json:"passes" help:"Power iterations; more come closer to the exact SVD."`
}

// Plan implements model.Trainer.
func (o *PureOptions) Plan(budget model.Budget) error {
	switch {
	case !(o.Grading >= 0 && o.Grading <= 100):
		return errors.New("grading must be from 0 to 100")
	case o.Passes < 1:
		return errors.New("passes must be at least 1")
	case budget.SkipsExtras():
		return model.Extra
	}
	return checkRank(o.Rank)
}

// clearFall is the share of NDCG that a rank must lose before lower ones go untried.
const clearFall = 0.08

// Fit implements model.Trainer. Only the items' singular vectors are kept: a user's row times them is
// that user's factors, so stored users and strangers are answered alike.
func (o *PureOptions) Fit(ctx context.Context, job model.Job) (model.Model, model.Choices, error) {
	grades := form.NewGrades(job.Data, o.Grading)
	byUser := grades.Matrix(job.Data)
	ranks := pureRanks(byUser.Rows(), byUser.Cols)
	if job.Finishing() {
		ranks = []int{int(job.Fixed["rank"])}
	} else if o.Rank > 0 {
		ranks = []int{min(o.Rank, byUser.Rows(), byUser.Cols)}
	}
	s, err := linalg.TruncatedSVD(ctx, sparse(byUser), sparse(byUser.Transpose()), ranks[0], o.Passes, job.Seed)
	if err != nil {
		return nil, nil, err
	}
	var best *form.Factors
	least, noBias := math.Inf(1), make([]float32, byUser.Cols)
	for tried, rank := range ranks {
		f, loss := &form.Factors{Items: s.V.Leading(rank), ItemBias: noBias, Projection: &grades}, 0.0
		if len(ranks) > 1 {
			loss = job.Loss(f)
		}
		if loss < least {
			best, least = f, loss
		}
		if loss > least*(1-clearFall) {
			break
		}
		job.Progress(tried+1, len(ranks))
	}
	job.Progress(len(ranks), len(ranks))
	return best, model.Choices{"rank": float64(best.Items.Cols)}, ctx.Err()
}

// pureRanks lists the ranks to try, highest first. A rank near the size of the matrix only gives the
// history back.
func pureRanks(users, items int) []int {
	const mostValues = 1 << 25 // in the singular vectors
	var ranks []int
	for _, rank := range []int{64, 48, 32, 24, 16, 8, 4, 2} {
		if 2*rank <= min(users, items) && (rank <= 8 || rank*(users+items) <= mostValues) {
			ranks = append(ranks, rank)
		}
	}
	return append(ranks, 1)
}

func sparse(m *dataset.Matrix) linalg.Sparse {
	return linalg.Sparse{Starts: m.Starts, Index: m.Index, Value: m.Value}
}
