package svd

import "github.com/usher-rec/usher/pkg/model"

// Spec describes the model to the catalog.
func Spec() model.Spec { return model.Spec{Name: "svd", Kind: model.Rating} }

// PureSpec describes the model to the catalog.
func PureSpec() model.Spec { return model.Spec{Name: "puresvd", Kind: model.Ranking} }
