package ingest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

const (
	ratingNames = "rating ratings stars starrating userrating bookrating movierating productrating itemrating " +
		"reviewrating ratingvalue overall score reviewscore userscore star rate grade vote"
	countNames = "count counts quantity qty plays playcount listencount listens viewcount views clickcount clicks " +
		"purchasecount purchases units weight frequency strength confidence"
	timeNames = "timestamp unixreviewtime unixtime datetime eventtime eventtimestamp ratedat ratingtime ratingdate " +
		"reviewdate reviewedat updatedat createdat purchasedat purchasedate orderdate invoicedate eventdate " +
		"timestampms date time ts epoch created"
)

// layout is where a table has the parts of a rating or an event.
type layout struct {
	user, item          idColumn
	rating, count, time int
	needed              int // columns that a row must have
}

// feedbackReader adds the rows of one source of ratings or events to a builder.
type feedbackReader struct {
	*loader
	events bool // the source was given as events
	log    sourceLog
	clock  *clock
	header []string // of the last shard, for those without their own
	// Rows wait here, with both readings of their dates, until some date settles the order.
	undated   []undatedRow
	unsettled error
}

type feedbackRow struct {
	user, item string
	value      float32
	rated      bool
	time       int64
}

type undatedRow struct {
	feedbackRow
	monthFirst int64
}

func (l *loader) readFeedback(ctx context.Context, source Source, events bool) error {
	r := &feedbackReader{loader: l, events: events, log: l.newLog(), clock: newClock(l.DateOrder)}
	err := source.eachTable(ctx, l.Access, func(t *table) error {
		r.log.files++
		roles := r.roles()
		t.findHeader(roles...)
		t.findUnknownHeader()
		if t.names == nil && len(r.header) == t.width {
			t.setNames(r.header)
		}
		r.header = t.names
		var columns layout
		return t.each(ctx, &r.log,
			func() (err error) { columns, err = r.chooseColumns(t, roles); return err },
			func(cells []string) error { return r.readRow(t, &columns, cells) })
	})
	if err != nil {
		return err
	}
	if len(r.undated) > 0 {
		return r.unsettled
	}
	if r.clock.order != l.DateOrder {
		r.log.note("dates are " + string(r.clock.order))
	}
	return r.log.finish(l.Log, source)
}

// roles are user, item, rating, count and time.
func (r *feedbackReader) roles() []role {
	named := r.Columns
	roles := []role{
		userRole(named.User), itemRole(named.Item), newRole("rating", ratingNames, named.Rating...),
		newRole("count", countNames, named.Count...), newRole("time", timeNames, named.Time...),
	}
	if r.events {
		roles[2] = role{name: "rating"}
	}
	if len(r.Ratings) > 0 && len(r.Events) > 0 { // a flag may be meant for the other kind of file alone
		for i := range roles {
			roles[i].loose = r.events != (roles[i].name == "count")
		}
	}
	return roles
}

func (r *feedbackReader) chooseColumns(t *table, roles []role) (layout, error) {
	var l layout
	var user, item int
	choice := newColumnChoice(t)
	implicit := r.events || r.Feedback == Implicit
	rating, count, when := roles[2], roles[3], roles[4]
	switch { // a column of the other kind stands in
	case r.events:
	case implicit:
		count.usual, count.given = slices.Concat(count.usual, rating.usual), slices.Concat(count.given, rating.given)
		rating = role{name: "rating"}
	case r.Feedback == Ratings:
		rating.usual = slices.Concat(rating.usual, count.usual)
	}
	choice.assign([]role{roles[0], roles[1], rating, count, when}, &user, &item, &l.rating, &l.count, &l.time)
	choice.require(roles[0], &user)
	choice.require(roles[1], &item)
	if t.names == nil {
		r.chooseByPosition(choice, &l, implicit, rating, count, when)
	} else if l.rating == absent && l.count == absent && !implicit && len(rating.given) == 0 {
		refuseUnnamedRatings(choice)
	}
	if l.rating == absent && !implicit && r.Feedback == Ratings {
		choice.require(rating, &l.rating)
	}
	if choice.err != nil {
		return l, choice.err
	}
	r.log.note("columns: " + choice.describe())
	if l.rating == absent && !implicit {
		r.log.note("there is no rating column, so the rows are events (implicit feedback)")
	}
	l.user, l.item = newIDColumn(t, "user", user, &r.log), newIDColumn(t, "item", item, &r.log)
	l.needed = 1 + max(user, item, l.rating, l.count, l.time)
	r.clock.inspect(t.values(l.time), &r.log)
	return l, nil
}

// chooseByPosition reads a table without a header as user, item, value and time.
func (r *feedbackReader) chooseByPosition(choice *columnChoice, l *layout, implicit bool, rating, count, when role) {
	within := func(limit float64) func(string) bool {
		return func(text string) bool {
			number, ok := parseNumber(text)
			return ok && math.Abs(number) <= limit
		}
	}
	next := choice.nextFree()
	switch values := choice.table.values(next); {
	case next == absent || l.rating != absent || l.count != absent:
	case implicit:
		if len(count.given) == 0 && (values == nil || most(values, within(1e7))) { // larger numbers are times
			l.count = choice.take(count, next)
		}
	case len(rating.given) > 0:
	case values == nil || most(values, within(largestUsualRating)),
		most(values, isNumber) && (r.Scale != nil || r.Feedback == Ratings):
		l.rating = choice.take(rating, next)
	default:
		choice.fail("column %d cannot be ratings: give the columns' numbers to --user-column, --item-column and "+
			"--rating-column, or read the rows as events with --feedback implicit", next+1)
	}
	next = choice.nextFree()
	values := choice.table.values(next)
	if l.time == absent && len(when.given) == 0 && most(values[:min(len(values), 50)], r.clock.isTime) {
		l.time = choice.take(when, next)
	}
}

// refuseUnnamedRatings stops a table whose ratings may be under a name that is not known from being
// read as events.
func refuseUnnamedRatings(choice *columnChoice) {
	for column, name := range choice.table.names {
		name = fold(name)
		counter := name == "" || strings.HasSuffix(name, "id") ||
			strings.Contains(name, "index") || strings.HasPrefix(name, "unnamed")
		if !choice.taken[column] && !counter && most(choice.table.values(column), isNumber) {
			choice.fail("there is no rating column, but %s holds numbers: name it with --rating-column or "+
				"--count-column, or leave it out with --feedback implicit", choice.table.label(column))
		}
	}
}

func (r *feedbackReader) readRow(t *table, l *layout, cells []string) (err error) {
	row := feedbackRow{value: 1}
	if err = t.checkWidth(cells, l.needed); err != nil {
		return err
	}
	if row.user, err = l.user.read(cells); err != nil {
		return err
	}
	if row.item, err = l.item.read(cells); err != nil {
		return err
	}
	rating, count := cell(cells, l.rating), cell(cells, l.count)
	if row.rated = rating != ""; row.rated {
		row.value, err = parseValue("rating", rating)
	} else if count != "" {
		row.value, err = parseCount(count, t.separator)
	}
	if err != nil {
		return err
	}
	when, order := cell(cells, l.time), r.clock.order
	var monthFirst int64
	if row.time, monthFirst, err = r.clock.read(when); err != nil {
		return err
	}
	if r.clock.order != order {
		r.settleDates()
	}
	if keep, err := r.judgeValue(t, &row, l.rating != absent); !keep {
		return err
	}
	if row.time == monthFirst {
		r.add(row)
		return nil
	}
	if len(r.undated) == 0 {
		r.unsettled = t.errorAt(t.at, fmt.Errorf("date %s may be day-first or month-first, and no other date settles "+
			"it: give --date-order day-first or --date-order month-first", quote(when)))
	}
	row.user, row.item = strings.Clone(row.user), strings.Clone(row.item)
	r.undated = append(r.undated, undatedRow{row, monthFirst})
	return nil
}

// judgeValue decides what a row's number makes of it.
func (r *feedbackReader) judgeValue(t *table, row *feedbackRow, hasRatings bool) (keep bool, err error) {
	switch {
	case row.value == 0 && r.ZeroMeans == ZeroIsEvent:
		row.rated, row.value = false, 1
		r.log.count("zeros read as events", 1)
	case row.rated && r.Scale != nil && !r.Scale.Contains(row.value):
		hint := ""
		if row.value == 0 {
			hint = `: if it means "no rating", give --zero-means event`
		}
		return false, badRowf("rating %g is outside the scale %g..%g%s", row.value, r.Scale.Min, r.Scale.Max, hint)
	case row.rated:
		r.spread.add(row.value, t)
	case row.value <= 0:
		r.log.count("rows dropped for a count of zero or less", 1)
		return false, nil
	case hasRatings:
		r.log.count("rows with no rating read as events", 1)
	}
	return true, nil
}

func (r *feedbackReader) settleDates() {
	for _, row := range r.undated {
		if r.clock.order == MonthFirst {
			row.time = row.monthFirst
		}
		r.add(row.feedbackRow)
	}
	r.undated = nil
}

func (r *feedbackReader) add(row feedbackRow) {
	if row.rated {
		r.builder.AddRating(row.user, row.item, row.value, row.time)
	} else {
		r.builder.AddEvent(row.user, row.item, row.value, row.time)
	}
}
