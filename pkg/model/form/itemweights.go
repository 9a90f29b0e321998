package form

import "github.com/usher-rec/usher/pkg/model"

func decodeItemWeights(s *Stored) model.Model {
	s.Require(false, "", "this form has no decoder")
	return nil
}
