package ease

import "github.com/usher-rec/usher/pkg/model"

// Spec describes the model to the catalog.
func Spec() model.Spec { return model.Spec{Name: "ease", Kind: model.Ranking} }
