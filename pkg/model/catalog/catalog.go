// Package catalog is the one list of models.
package catalog

import (
	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/baseline"
	"github.com/usher-rec/usher/pkg/model/bayes"
	"github.com/usher-rec/usher/pkg/model/blend"
	"github.com/usher-rec/usher/pkg/model/deepcf"
	"github.com/usher-rec/usher/pkg/model/ease"
	"github.com/usher-rec/usher/pkg/model/ials"
	"github.com/usher-rec/usher/pkg/model/neighbours"
	"github.com/usher-rec/usher/pkg/model/popular"
	"github.com/usher-rec/usher/pkg/model/ranker"
	"github.com/usher-rec/usher/pkg/model/similar"
	"github.com/usher-rec/usher/pkg/model/svd"
)

// All lists every model, each after those that it builds on.
func All() []model.Spec {
	return []model.Spec{
		baseline.Spec(),
		popular.Spec(),
		popular.TrendingSpec(),
		similar.Spec(),
		svd.Spec(),
		svd.PureSpec(),
		neighbours.CFPSpec(),
		neighbours.HRS1Spec(),
		neighbours.HRS2Spec(),
		deepcf.Spec(),
		bayes.Spec(),
		ials.Spec(),
		ease.Spec(),
		blend.Spec(),
		ranker.Spec(),
	}
}
