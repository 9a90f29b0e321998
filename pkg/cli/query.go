package cli

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/alecthomas/kong"

	usherv1 "github.com/usher-rec/usher/api/usher/v1"
	"github.com/usher-rec/usher/pkg/ingest"
)

// subjectFlags choose the model, and add to one user's history.
type subjectFlags struct {
	Model  string      `placeholder:"NAME" help:"The model to ask. The default is the snapshot's."`
	Rated  []ratedItem `sep:"none" placeholder:"ITEM=RATING" help:"A rating that the snapshot may not hold yet. Repeat for more."`
	Viewed []string    `sep:"none" placeholder:"ITEM" help:"A view or purchase that the snapshot may not hold yet. Repeat for more."`
}

type ratedItem struct {
	id     string
	rating float32
}

func (r *ratedItem) UnmarshalText(text []byte) error {
	at := strings.LastIndexByte(string(text), '=')
	rating, err := strconv.ParseFloat(string(text[at+1:]), 32)
	if at < 0 || err != nil {
		return fmt.Errorf("%q is not ITEM=RATING, such as 318=4.5", text)
	}
	*r = ratedItem{string(text[:at]), float32(rating)}
	return nil
}

func (f *subjectFlags) recent() []*usherv1.RecentRating {
	var recent []*usherv1.RecentRating
	for _, r := range f.Rated {
		recent = append(recent, &usherv1.RecentRating{ItemId: r.id, Rating: new(r.rating)})
	}
	for _, id := range f.Viewed {
		recent = append(recent, &usherv1.RecentRating{ItemId: id})
	}
	return recent
}

func (f *subjectFlags) hasRecent() bool { return len(f.Rated)+len(f.Viewed) > 0 }

var errRecentInBatch = usageError(errors.New("--rated and --viewed describe one user, so they cannot be used for a batch"))

// noteIgnored returns a function that says, at most once, that a model ignored --rated and --viewed.
func noteIgnored(console *Console) func(model string) {
	var once sync.Once
	return func(model string) {
		once.Do(func() {
			fmt.Fprintf(console.Err, "%s cannot fold in, so --rated and --viewed did not change its scores.\n", model)
		})
	}
}

// idFileFlags say how to read the files of a batch.
type idFileFlags struct {
	Encoding string `placeholder:"NAME" help:"The encoding of the files of ids, such as windows-1252. The default is to detect it."`
}

// Validate is called by the parser.
func (f *idFileFlags) Validate() error { return ingest.Access{Encoding: f.Encoding}.Check() }

func (f *idFileFlags) ingestAccess(console *Console) ingest.Access {
	return ingest.Access{Stdin: console.In, Encoding: f.Encoding}
}

// listFlags size and narrow a list.
type listFlags struct {
	Count    int32     `short:"n" default:"${default_count}" help:"Items in each list."`
	Exclude  []string  `placeholder:"ITEM" group:"Filters" help:"Leave these items out. In any filter, a backslash keeps a comma inside an id or a tag."`
	Only     allowList `placeholder:"ITEM,..." group:"Filters" help:"Rank these items alone."`
	AllTags  []string  `placeholder:"TAG" group:"Filters" help:"Items must have all of these tags, such as genre:Crime."`
	AnyTags  []string  `placeholder:"TAG" group:"Filters" help:"Items must have one of these tags."`
	NoneTags []string  `placeholder:"TAG" group:"Filters" help:"Items must have none of these tags."`
}

// allowList tells an empty --only, which allows nothing, from none.
type allowList struct{ list *usherv1.AllowList }

func (a *allowList) UnmarshalText(text []byte) error {
	a.list = &usherv1.AllowList{ItemIds: append(a.list.GetItemIds(), kong.SplitEscaped(string(text), ',')...)}
	return nil
}

func (f *listFlags) filter(alsoExclude ...string) *usherv1.Filter {
	return &usherv1.Filter{
		ExcludeItemIds: slices.Concat(f.Exclude, alsoExclude), Only: f.Only.list,
		AllTags: f.AllTags, AnyTags: f.AnyTags, NoneTags: f.NoneTags,
	}
}

// listsInChunk keeps a chunk to a few thousand rows.
func (f *listFlags) listsInChunk() int { return max(1, 2048/max(int(f.Count), 32)) }

// optionalCell is a rating that may be absent.
func optionalCell(rating *float32) cell {
	if rating == nil {
		return cell{}
	}
	return floatCell(*rating)
}

// exactlyOne reports whether one alone of several ways was chosen.
func exactlyOne(chosen ...bool) bool {
	first := slices.Index(chosen, true)
	return first >= 0 && !slices.Contains(chosen[first+1:], true)
}
