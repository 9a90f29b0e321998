package service

import (
	"cmp"
	"fmt"
	"unicode/utf8"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/dataset"
	"github.com/usher-rec/usher/pkg/engine"
)

// The defaults and limits of a request. The proto's comments and docs/api.md state them.
const (
	DefaultCount    = 10
	MaxCount        = 10_000  // items in a page, items to predict, recent ratings, ratings to measure
	MaxRequestBytes = 4 << 20 // on the wire, as protobuf or as JSON

	defaultIDCount = 1_000
	maxFilterIDs   = 100_000
	maxTags        = 1_000
	maxSeeds       = 1_000
)

func invalid(field, format string, args ...any) error {
	return &engine.RequestError{Field: field, Problem: fmt.Sprintf(format, args...)}
}

func checkPredict(request *usherv1.PredictRequest) error {
	return cmp.Or(checkSubject(request), checkTexts("item_ids", request.GetItemIds(), 1, MaxCount))
}

func checkRecommend(request *usherv1.RecommendRequest) error {
	return cmp.Or(checkSubject(request), checkCount(request.GetCount()), checkFilter(request.GetFilter()))
}

func checkSimilar(request *usherv1.SimilarItemsRequest) error {
	return cmp.Or(
		checkTexts("item_ids", request.GetItemIds(), 1, maxSeeds),
		checkCount(request.GetCount()), checkFilter(request.GetFilter()),
	)
}

func checkMeasure(request *usherv1.MeasureErrorRequest) error {
	if err := checkLength("ratings", len(request.GetRatings()), 1, MaxCount); err != nil {
		return err
	}
	for i, r := range request.GetRatings() {
		if problem := textProblem(r.GetUserId()); problem != "" {
			return invalid(fmt.Sprintf("ratings[%d].user_id", i), "%s", problem)
		}
		if problem := textProblem(r.GetItemId()); problem != "" {
			return invalid(fmt.Sprintf("ratings[%d].item_id", i), "%s", problem)
		}
		if r.Rating == nil {
			return invalid(fmt.Sprintf("ratings[%d].rating", i), "is required")
		}
	}
	return checkOptional("model", request.GetModel())
}

func checkListIDs(request *usherv1.ListIdsRequest) error {
	if kind := request.GetKind(); kind != usherv1.IdKind_ID_KIND_USER && kind != usherv1.IdKind_ID_KIND_ITEM {
		return invalid("kind", "must be ID_KIND_USER or ID_KIND_ITEM")
	}
	return cmp.Or(checkCount(request.GetCount()), checkOptional("after_id", request.GetAfterId()))
}

func checkSubject(request subjectRequest) error {
	recent := request.GetRecentRatings()
	if err := checkLength("recent_ratings", len(recent), 0, MaxCount); err != nil {
		return err
	}
	for i, r := range recent {
		if problem := textProblem(r.GetItemId()); problem != "" {
			return invalid(fmt.Sprintf("recent_ratings[%d].item_id", i), "%s", problem)
		}
	}
	return cmp.Or(checkOptional("user_id", request.GetUserId()), checkOptional("model", request.GetModel()))
}

func checkFilter(filter *usherv1.Filter) error {
	if filter == nil {
		return nil
	}
	return cmp.Or(
		checkTexts("filter.exclude_item_ids", filter.GetExcludeItemIds(), 0, maxFilterIDs),
		checkTexts("filter.only.item_ids", filter.GetOnly().GetItemIds(), 0, maxFilterIDs),
		checkTexts("filter.all_tags", filter.GetAllTags(), 0, maxTags),
		checkTexts("filter.any_tags", filter.GetAnyTags(), 0, maxTags),
		checkTexts("filter.none_tags", filter.GetNoneTags(), 0, maxTags),
	)
}

func checkCount(count int32) error {
	if count < 0 || count > MaxCount {
		return invalid("count", "%d is not between 0 and %d", count, MaxCount)
	}
	return nil
}

func checkLength(field string, length, least, most int) error {
	switch {
	case length < least:
		return invalid(field, "is empty")
	case length > most:
		return invalid(field, "has %d entries, and the limit is %d", length, most)
	}
	return nil
}

func checkTexts(field string, texts []string, least, most int) error {
	if err := checkLength(field, len(texts), least, most); err != nil {
		return err
	}
	for i, text := range texts {
		if problem := textProblem(text); problem != "" {
			return invalid(fmt.Sprintf("%s[%d]", field, i), "%s", problem)
		}
	}
	return nil
}

func checkOptional(field, text string) error {
	if problem := textProblem(text); text != "" && problem != "" {
		return invalid(field, "%s", problem)
	}
	return nil
}

// textProblem says what is wrong with an id, a tag or a name, if anything.
func textProblem(text string) string {
	switch {
	case text == "":
		return "is empty"
	case len(text) > dataset.MaxIDBytes:
		return fmt.Sprintf("has %d bytes, and the limit is %d", len(text), dataset.MaxIDBytes)
	case !utf8.ValidString(text):
		return "is not UTF-8"
	}
	return ""
}
