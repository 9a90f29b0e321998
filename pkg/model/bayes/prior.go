package bayes

import (
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/usher-rec/usher/pkg/compute/linalg"
)

// The hyperpriors, for ratings of variance 1.
const (
	// Each covariance starts from this many imagined rows, beyond the rank, of this variance.
	imaginedRows, imaginedVariance = 30, 0.08
	// Each feature's ridge has a Gamma prior that lets it be almost anything.
	ridgeShape, ridgeRate, firstRidge = 0.5, 0.001, 10
)

// prior says that the factors z of a row with features f are normal, with mean f·W and precision Λ.
// Λ is Wishart, and row j of W is normal about zero with precision ridges[j]·Λ.
type prior struct {
	features linalg.Dense
	rated    int        // the rows with ratings: the others say nothing of the prior
	gram     *mat.Dense // of their features
	ridges   []float64

	weights, precision, covariance linalg.Dense // the latest draw: W, Λ and Λ⁻¹
}

func newPrior(features linalg.Dense, counts []float32) *prior {
	p := &prior{features: features, ridges: slices.Repeat([]float64{firstRidge}, features.Cols)}
	ofRated := clone(features)
	for r, count := range counts {
		if count > 0 {
			p.rated++
		} else {
			clear(ofRated.Row(r))
		}
	}
	p.gram = widen(linalg.Gram(ofRated))
	return p
}

// draw samples Λ, W and the ridges in turn, given factors that are zero in rows without ratings.
func (p *prior) draw(factors linalg.Dense, random *rand.Rand) {
	rank := factors.Cols
	system, moments := mat.DenseCopyOf(p.gram), widen(linalg.TransposeMul(p.features, factors))
	for j, ridge := range p.ridges {
		system.Set(j, j, system.At(j, j)+ridge)
	}
	regression := factorise(system)
	weights := solve(regression, moments)

	var scatter mat.Dense
	scatter.Mul(moments.T(), weights)
	scatter.Sub(widen(linalg.Gram(factors)), &scatter)
	for k := range rank {
		scatter.Set(k, k, scatter.At(k, k)+float64(rank+imaginedRows)*imaginedVariance)
	}
	var precision mat.Cholesky
	wishart, _ := distmat.NewWishart(invert(factorise(&scatter)), float64(p.rated+rank+imaginedRows), random)
	wishart.RandCholTo(&precision)

	// With RᵀR for the system and UᵀU for Λ, the deviation of W from its mean is R⁻¹·noise·U⁻ᵀ.
	noise := mat.NewDense(len(p.ridges), rank, nil)
	for i := range noise.RawMatrix().Data {
		noise.RawMatrix().Data[i] = random.NormFloat64()
	}
	blas64.Trsm(blas.Left, blas.NoTrans, 1, upper(regression), noise.RawMatrix())
	blas64.Trsm(blas.Right, blas.Trans, 1, upper(&precision), noise.RawMatrix())
	weights.Add(weights, noise)
	p.weights, p.precision, p.covariance = narrow(weights), narrow(&precision), narrow(invert(&precision))

	blas64.Trmm(blas.Right, blas.Trans, 1, upper(&precision), weights.RawMatrix())
	for j := range p.ridges {
		squares := mat.Dot(weights.RowView(j), weights.RowView(j))
		p.ridges[j] = distuv.Gamma{Alpha: ridgeShape + float64(rank)/2, Beta: ridgeRate + squares/2, Src: random}.Rand()
	}
}

func upper(factor *mat.Cholesky) blas64.Triangular {
	var u mat.TriDense
	factor.UTo(&u)
	return u.RawTriangular()
}

// shifts returns Λ times each row's prior mean.
func (p *prior) shifts() linalg.Dense {
	return linalg.Mul(p.features, linalg.Mul(p.weights, p.precision))
}
