package popular

import "github.com/usher-rec/usher/pkg/model"

// Spec describes the model to the catalog.
func Spec() model.Spec { return model.Spec{Name: "popular", Kind: model.Ranking} }

// TrendingSpec describes the model to the catalog.
func TrendingSpec() model.Spec { return model.Spec{Name: "trending", Kind: model.Ranking} }
