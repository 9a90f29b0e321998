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

// layouts reads dates of one family, each with or without a time of day and a zone.
type layouts struct {
	dates []string
	last  string // the layout that fitted last, which is tried first
}

var (
	timesOfDay = []string{
		" 15:04:05", "T15:04:05", " 15:04", "T15:04", " 3:04:05 PM", " 3:04 PM",
		", 15:04:05", ", 3:04:05 PM", "T150405", "150405",
	}
	// Zones by name are left out, since time.Parse takes any that it does not know for UTC.
	zones = []string{"", "Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", " -0700 MST"}
)

func (l *layouts) parse(text string) (int64, bool) {
	if moment, err := time.Parse(l.last, text); err == nil {
		return moment.Unix(), true
	}
	for _, date := range l.dates {
		moment, err := time.Parse(date, text)
		if err == nil {
			l.last = date
			return moment.Unix(), true
		}
		if !strings.Contains(err.Error(), "extra text") {
			continue
		}
		for _, timeOfDay := range timesOfDay {
			for _, zone := range zones {
				if moment, err := time.Parse(date+timeOfDay+zone, text); err == nil {
					l.last = date + timeOfDay + zone
					return moment.Unix(), true
				}
			}
		}
	}
	return 0, false
}

// clock reads the times of one source, as Unix seconds. A time without a zone is in UTC.
type clock struct {
	order                       DateOrder
	plain, dayFirst, monthFirst layouts
	compact                     bool // the column's numbers are dates such as 20240131
	serial                      bool // they are a spreadsheet's day numbers
}

func newClock(order DateOrder) *clock {
	return &clock{
		order: order,
		plain: layouts{dates: []string{
			"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2 Jan 2006", "2-Jan-2006", "2-Jan-06", "Jan 2, 2006",
			"2 January 2006", "January 2, 2006", "Mon, 2 Jan 2006", time.ANSIC, time.RubyDate,
		}},
		dayFirst:   layouts{dates: []string{"2/1/2006", "2-1-2006", "2.1.2006", "2/1/06", "2.1.06"}},
		monthFirst: layouts{dates: []string{"1/2/2006", "1-2-2006", "1.2.2006", "1/2/06", "1.2.06"}},
	}
}

var (
	eitherOrder = regexp.MustCompile(`^(\d\d?)[/.-](\d\d?)[/.-]\d\d`)
	compactDate = regexp.MustCompile(`^(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d(?:\d{6})?$`)
)

// inspect tells from a column's first values what its numbers count.
func (c *clock) inspect(values []string, log *sourceLog) {
	c.compact = all(values, compactDate.MatchString)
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
		if parts := eitherOrder.FindStringSubmatch(text); parts != nil {
			first, _ := strconv.Atoi(parts[1])
			second, _ := strconv.Atoi(parts[2])
			return c.readEitherOrder(text, first, second)
		}
		if len(text) < 64 {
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
	family := &c.dayFirst
	if order == MonthFirst {
		family = &c.monthFirst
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
	if c.compact {
		return 0, false
	}
	const maxSeconds = 1e11                // the year 5138: anything larger counts in smaller units
	if len(text) > 13 && text[13] == ':' { // an ISO time, which is slow to fail as a number
		return 0, false
	}
	if seconds, err := strconv.Atoi(text); err == nil && !c.serial && seconds >= 0 && int64(seconds) < maxSeconds {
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
