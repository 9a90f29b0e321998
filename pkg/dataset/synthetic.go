package dataset

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"

	"github.com/usher-rec/usher/pkg/compute/kernel"
)

// Synthetic describes made-up data with the skew of the real thing: a few items draw most of the
// ratings, a few users give most of them, and people rate what they tend to like. Ratings are 1 to 5.
type Synthetic struct {
	Users, Items, Ratings int
	Seed                  uint64
}

// DefaultSynthetic is small enough to train on in a few seconds.
func DefaultSynthetic() Synthetic {
	return Synthetic{Users: 2000, Items: 1000, Ratings: 100_000, Seed: 1}
}

// Check reports whether such data can exist.
func (s Synthetic) Check() error {
	if min(s.Users, s.Items) < 1 || max(s.Users, s.Items) > math.MaxInt32 {
		return fmt.Errorf("users and items must each number from 1 to %d", math.MaxInt32)
	}
	if s.Ratings < s.Users || s.Ratings > s.Users*s.Items {
		return fmt.Errorf("%d users and %d items can have from %d to %d ratings, not %d",
			s.Users, s.Items, s.Users, s.Users*s.Items, s.Ratings)
	}
	return nil
}

// SyntheticRating is one made-up row.
type SyntheticRating struct {
	User, Item string
	Rating     float32
	Time       int64
}

// Build returns the data as a Dataset. The sizes must pass Check.
func (s Synthetic) Build() *Dataset {
	world := s.World()
	var b Builder
	for r := range world.Ratings {
		b.AddRating(r.User, r.Item, r.Rating, r.Time)
	}
	data, _ := b.Build(world.Items)
	return data
}

const (
	tasteRank    = 12
	firstTime    = 1_640_995_200 // 2022-01-01
	timeSpan     = 2 * 365 * 24 * 3600
	topicsOfUser = 3
)

// World is the hidden truth behind synthetic ratings. Its memory follows the users and items alone.
type World struct {
	Items []Item

	sizes   Synthetic
	quality []float32 // by item
	vectors []float32 // items × tasteRank
	centres []float32 // topics × tasteRank
	all     urn
	topics  []urn
}

// urn draws items in proportion to their weights.
type urn struct {
	items      []int32
	cumulative []float64
}

func (u *urn) add(item int, weight float64) {
	if len(u.items) > 0 {
		weight += u.cumulative[len(u.items)-1]
	}
	u.items, u.cumulative = append(u.items, int32(item)), append(u.cumulative, weight)
}

func (u *urn) draw(random *rand.Rand) int32 {
	return u.items[sort.SearchFloat64s(u.cumulative, random.Float64()*u.cumulative[len(u.items)-1])]
}

func normals(random *rand.Rand, n int, deviation float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64() * deviation)
	}
	return values
}

// World makes up the items. The sizes must pass Check.
func (s Synthetic) World() *World {
	genres := []string{"Action", "Adventure", "Animation", "Comedy", "Crime", "Documentary", "Drama", "Family",
		"Fantasy", "History", "Horror", "Music", "Mystery", "Romance", "Sci-Fi", "Thriller"}
	adjectives := []string{"Silent", "Golden", "Last", "Hidden", "Broken", "Distant", "Wild", "Paper", "Winter", "Hollow"}
	nouns := []string{"Harbour", "Garden", "Signal", "River", "Engine", "Orchard", "Lantern", "Frontier", "Tide", "Archive"}

	random := rand.New(rand.NewPCG(s.Seed, 0))
	topics := max(1, int(math.Sqrt(float64(s.Items))/2))
	w := &World{
		Items: make([]Item, s.Items), sizes: s, topics: make([]urn, topics),
		quality: normals(random, s.Items, 0.4), vectors: normals(random, s.Items*tasteRank, 0.25),
		centres: normals(random, topics*tasteRank, 0.3),
	}
	for item, rank := range random.Perm(s.Items) {
		topic, weight := item%topics, math.Pow(float64(rank)+5+float64(s.Items)/500, -1.1)
		w.all.add(item, weight)
		w.topics[topic].add(item, weight)
		w.quality[item] += float32(0.3 - 0.6*float64(rank)/float64(s.Items))
		kernel.Axpy(1, w.centres[topic*tasteRank:][:tasteRank], w.vectors[item*tasteRank:][:tasteRank])

		tags := []Tag{{"genre:" + genres[topic%len(genres)], Summary}}
		if second := (Tag{"genre:" + genres[random.IntN(len(genres))], Summary}); random.IntN(2) == 0 && second != tags[0] {
			tags = append(tags, second)
		}
		title := fmt.Sprintf("The %s %s (%d)", adjectives[random.IntN(len(adjectives))], nouns[random.IntN(len(nouns))], 1970+random.IntN(52))
		w.Items[item] = Item{ID: "i" + strconv.Itoa(item+1), Title: title, Tags: tags}
	}
	return w
}

// activity shares the ratings among the users, log-normally, giving each from one to every item.
func (s Synthetic) activity(random *rand.Rand) []int {
	weights := normals(random, s.Users, 1)
	counts, left := slices.Repeat([]int{1}, s.Users), s.Ratings-s.Users
	for left > 0 {
		total, share, owed := 0.0, float64(left), 0.5
		for user, count := range counts {
			if count < s.Items {
				total += math.Exp(float64(weights[user]))
			}
		}
		for user, count := range counts {
			if count < s.Items {
				owed += share * math.Exp(float64(weights[user])) / total
				more := min(int(owed), s.Items-count, left)
				owed -= math.Floor(owed)
				counts[user] += more
				left -= more
			}
		}
	}
	return counts
}

// Ratings yields exactly the ratings asked for, user by user, with no pair twice.
func (w *World) Ratings(yield func(SyntheticRating) bool) {
	random := rand.New(rand.NewPCG(w.sizes.Seed, 1))
	takenBy := make([]int32, len(w.Items)) // the last user to rate each item, from 1
	for user, count := range w.sizes.activity(random) {
		id, mark := "u"+strconv.Itoa(user+1), int32(user+1)
		taste, bias := normals(random, tasteRank, 0.3), random.NormFloat64()*0.4
		var topics [topicsOfUser]int
		for t := range topics {
			topics[t] = random.IntN(len(w.topics))
			kernel.Axpy(0.3, w.centres[topics[t]*tasteRank:][:tasteRank], taste)
		}
		joined := random.Int64N(timeSpan)
		for range count {
			item := w.pick(random, topics, takenBy, mark)
			liking := 3.3 + bias + float64(w.quality[item]+kernel.Dot(taste, w.vectors[item*tasteRank:][:tasteRank]))
			rating := min(max(math.Round(liking+0.6*random.NormFloat64()), 1), 5)
			if !yield(SyntheticRating{id, w.Items[item].ID, float32(rating), firstTime + joined + random.Int64N(timeSpan-joined)}) {
				return
			}
		}
	}
}

// pick draws an item that the user has not rated, mostly from their own topics.
func (w *World) pick(random *rand.Rand, topics [topicsOfUser]int, takenBy []int32, mark int32) int {
	item := 0
	for range 8 {
		from := &w.all
		if choice := random.IntN(topicsOfUser + 1); choice < topicsOfUser {
			from = &w.topics[topics[choice]]
		}
		if item = int(from.draw(random)); takenBy[item] != mark {
			break
		}
	}
	for takenBy[item] == mark { // a user who has exhausted what is popular
		item = random.IntN(len(takenBy))
	}
	takenBy[item] = mark
	return item
}
