package neighbours

import "github.com/usher-rec/usher/pkg/model"

// HRS1Spec describes the model to the catalog.
func HRS1Spec() model.Spec { return model.Spec{Name: "hrs1", Kind: model.Rating} }

// HRS2Spec describes the model to the catalog.
func HRS2Spec() model.Spec { return model.Spec{Name: "hrs2", Kind: model.Rating} }

// CFPSpec describes the model to the catalog.
func CFPSpec() model.Spec { return model.Spec{Name: "cfp", Kind: model.Rating} }
