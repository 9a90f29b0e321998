package ingest

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/usher-rec/usher/pkg/dataset"
)

// DateOrder says how to read a date such as 01/02/2024.
type DateOrder string

// The date orders. With none given, the first date that has only one reading settles it.
const (
	DayFirst   DateOrder = "day-first"
	MonthFirst DateOrder = "month-first"
)

const daySeconds = 24 * 60 * 60

// layouts reads dates of one family, trying first the layout that fitted last.
type layouts struct {
	all  []string
	last int
}

func newLayouts(dates ...string) *layouts {
	clocks := []string{"", " 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM", ", 15:04:05", ", 3:04:05 PM"}
	zones := []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST"}
	l := &layouts{}
	for _, date := range dates {
		l.all = append(l.all, date)
		for _, clock := range clocks[1:] {
			for _, zone := range zones {
				l.all = append(l.all, date+clock+zone)
			}
		}
	}
	return l
}

func (l *layouts) parse(text string) (int64, bool) {
	for i := range l.all {
		at := (l.last + i) % len(l.all)
		if moment, err := time.Parse(l.all[at], text); err == nil {
			l.last = at
			return moment.Unix(), true
		}
	}
	return 0, false
}

// clock reads the times of one source, as Unix seconds. A time without a zone is in UTC.
type clock struct {
	order                       DateOrder
	plain, dayFirst, monthFirst *layouts
	compact                     *layouts // set for a column of numbers such as 20240131
	serial                      bool     // for a column of a spreadsheet's day numbers
}

func newClock(order DateOrder) *clock {
	c := &clock{
		order: order,
		plain: newLayouts("2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2-Jan-2006", "Jan 2, 2006",
			"2 January 2006", "January 2, 2006", "Mon, 2 Jan 2006", "2-Jan-06", "2.1.06", "2006.1.2"),
		dayFirst:   newLayouts("2/1/2006", "2-1-2006", "2/1/06"),
		monthFirst: newLayouts("1/2/2006", "1-2-2006", "1/2/06"),
	}
	c.plain.all = append(c.plain.all, "20060102T150405Z07", "20060102T150405", time.ANSIC, time.RubyDate)
	return c
}

var (
	eitherOrder = regexp.MustCompile(`^(\d\d?)[/-](\d\d?)[/-]\d\d`)
	compactDate = regexp.MustCompile(`^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{6})?$`)
)

// inspect tells from a column's first values what its numbers count.
func (c *clock) inspect(values []string, log *sourceLog) {
	c.compact = nil
	if all(values, compactDate.MatchString) {
		c.compact = &layouts{all: []string{"20060102", "20060102150405"}}
	}
	c.serial = all(values, func(text string) bool {
		days, ok := parseNumber(text)
		return ok && days > 25569 && days < 73051 // 1970 to 2100
	})
	if c.serial {
		log.note("times are read as a spreadsheet's day numbers")
	}
}

// read returns a time. While the order of day and month is unsettled, a date that has two readings
// gives the day-first one as seconds, and the other as monthFirst; otherwise the two are equal.
func (c *clock) read(text string) (seconds, monthFirst int64, err error) {
	if text == "" {
		return dataset.NoTime, dataset.NoTime, nil
	}
	seconds, ok := c.number(text)
	if !ok {
		parts := eitherOrder.FindStringSubmatch(text)
		if parts != nil {
			first, _ := strconv.Atoi(parts[1])
			second, _ := strconv.Atoi(parts[2])
			return c.readEitherOrder(text, first, second)
		}
		if len(text) < 64 && strings.ContainsAny(text, "0123456789") {
			seconds, ok = c.plain.parse(text)
		}
	}
	if !ok {
		return 0, 0, badRowf("time %s is neither a Unix time nor a date: fix it, or give --time-column none", quote(text))
	}
	return seconds, seconds, nil
}

func (c *clock) readEitherOrder(text string, first, second int) (seconds, monthFirst int64, err error) {
	order := c.order
	if order == "" && first > 12 {
		order = DayFirst
	} else if order == "" && second > 12 {
		order = MonthFirst
	}
	family := c.dayFirst
	if order == MonthFirst {
		family = c.monthFirst
	}
	seconds, ok := family.parse(text)
	if !ok {
		return 0, 0, badRowf("time %s is not a valid %s", quote(text), strings.TrimSpace(string(order)+" date"))
	}
	if c.order, monthFirst = order, seconds; order == "" {
		monthFirst, _ = c.monthFirst.parse(text)
	}
	return seconds, monthFirst, nil
}

func (c *clock) number(text string) (int64, bool) {
	if c.compact != nil {
		return c.compact.parse(text)
	}
	const maxSeconds = 1e11 // the year 5138: anything larger counts in smaller units
	if seconds, err := strconv.Atoi(text); err == nil && !c.serial && seconds >= 0 && seconds < maxSeconds {
		return int64(seconds), true
	}
	number, ok := parseNumber(text)
	if c.serial {
		number = math.Round((number - 25569) * daySeconds)
	}
	for range 3 { // milliseconds, microseconds, nanoseconds
		if math.Abs(number) >= maxSeconds {
			number = math.Round(number) / 1000
		}
	}
	return int64(math.Floor(number)), ok && math.Abs(number) < maxSeconds
}

// isTime reports whether text is a Unix time or a date, and settles nothing.
func (c *clock) isTime(text string) bool {
	trial := *c
	_, _, err := trial.read(text)
	return err == nil
}
