package svd

import (
	"context"
	"math"

	"github.com/usher-rec/usher/pkg/compute/kernel"
	"github.com/usher-rec/usher/pkg/compute/linalg"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/form"
)

// problem is the matrix to complete: the ratings, less any biases, in units of the noise.
type problem struct {
	byUser, byItem *dataset.Matrix
	biases         *form.Factors // nil unless the fill is the baseline
	noise          float32       // the baseline's RMSE on these ratings
	fill           lowRank
	threshold      float32 // taken off each singular value
	passes         int
}

func newProblem(job model.Job, o *Options) *problem {
	ratings, baseline := job.Data.Ratings, job.Members[model.Baseline].(*form.Factors)
	p := &problem{byUser: ratings.WithValues(make([]float32, ratings.Len())), passes: o.Passes}
	squares := 0.0
	for user := range ratings.Rows() {
		row, values := ratings.Row(user), p.byUser.Row(user).Value
		for j, item := range row.Index {
			values[j] = row.Value[j] - baseline.ItemBias[item] - baseline.Users.Data[user]
			squares += float64(values[j]) * float64(values[j])
		}
	}
	if o.Fill == Baseline {
		p.biases = baseline
	} else {
		copy(p.byUser.Value, ratings.Value)
	}
	largest := max(math.Abs(float64(job.Data.Scale.Min)), math.Abs(float64(job.Data.Scale.Max)), 1e-9)
	p.noise = float32(max(math.Sqrt(squares/float64(max(ratings.Len(), 1))), 1e-6*largest))
	for at := range p.byUser.Value {
		p.byUser.Value[at] /= p.noise
	}
	p.byItem = p.byUser.Transpose()
	p.fill = o.Fill.guess(p.byUser, p.byItem)
	p.threshold = float32(o.Shrink * (math.Sqrt(meanCount(p.byUser)) + math.Sqrt(meanCount(p.byItem))))
	return p
}

// meanCount is the mean length of the rows that have entries. Unit noise in rows of length m and
// columns of length n has a largest singular value near √m + √n.
func meanCount(m *dataset.Matrix) float64 {
	rows := 0
	for r := range m.Rows() {
		rows += min(m.Row(r).Len(), 1)
	}
	return float64(m.Len()) / float64(max(rows, 1))
}

// affordedRank is the highest rank worth trying: sparse rows cannot settle many factors.
func affordedRank(ratings *dataset.Matrix) int {
	const ratingsPerFactor = 4
	rank := 32
	for rank > 4 && ratings.Len() < ratingsPerFactor*rank*(ratings.Rows()+ratings.Cols) {
		rank /= 2
	}
	return rank
}

// factors puts an estimate back on the ratings' scale.
func (p *problem) factors(estimate lowRank) *form.Factors {
	rank, width := estimate.left.Cols, estimate.left.Cols
	f := &form.Factors{ItemBias: make([]float32, estimate.right.Rows)}
	if p.biases != nil {
		f.ItemBias, width = p.biases.ItemBias, rank+1
	}
	f.Users, f.Items = estimate.left.Leading(width), linalg.NewDense(estimate.right.Rows, width)
	for item := range f.Items.Rows {
		kernel.Axpy(p.noise, estimate.right.Row(item), f.Items.Row(item))
	}
	if p.biases != nil {
		for user, bias := range p.biases.Users.Data {
			f.Users.Row(user)[rank] = bias / p.noise
		}
		for item := range f.Items.Rows {
			f.Items.Row(item)[rank] = p.noise
		}
	}
	return f
}

// foldIn takes a new user to come from the Gaussian that the fitted users follow. They count by their
// ratings, since users with few have been shrunk and would understate the spread.
func (p *problem) foldIn(ctx context.Context, f *form.Factors) (*form.FoldIn, error) {
	width, bias := f.Users.Cols, f.Users.Cols-1
	shares, centre := make([]float32, f.Users.Rows), make([]float32, width)
	for user := range shares {
		shares[user] = float32(p.byUser.Row(user).Len()) / float32(max(p.byUser.Len(), 1))
		kernel.Axpy(shares[user], f.Users.Row(user), centre)
	}
	offsets := linalg.NewDense(f.Users.Rows, width)
	for user, share := range shares {
		root := float32(math.Sqrt(float64(share)))
		kernel.Axpy(root, f.Users.Row(user), offsets.Row(user))
		kernel.Axpy(-root, centre, offsets.Row(user))
	}
	if p.biases != nil { // the bias keeps the baseline's own prior
		for user := range shares {
			offsets.Row(user)[bias] = 0
		}
	}
	precision := linalg.Gram(offsets)
	if p.biases != nil {
		centre[bias], precision.Row(bias)[bias] = 0, 1/p.biases.FoldIn.Precision[0]
	}
	for j := range width {
		precision.Row(j)[j] = 1.01*precision.Row(j)[j] + 1e-6 // users may be too few or too alike to span every factor
	}
	if err := linalg.Invert(ctx, precision); err != nil {
		return nil, err
	}
	for at := range precision.Data {
		precision.Data[at] *= p.noise * p.noise
	}
	shift := make([]float32, width)
	kernel.Scan(centre, precision.Data, shift)
	return &form.FoldIn{Precision: precision.Data, Shift: shift}, nil
}
