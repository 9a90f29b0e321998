package train

import "github.com/usher-rec/usher/pkg/dataset"

// Shares say which rows are held out of the first fits.
type Shares struct {
	// Users is the share of users who give up any rows. Judging costs time for each user, so their
	// number is capped.
	Users float64
	// Tuning and Report are shares of those users' rows.
	Tuning, Report float64
}

// sharesFor holds out more of small data, so that choices are not made on noise.
func sharesFor(data *dataset.Dataset) Shares {
	const mostUsers, fewRows = 40_000, 8_000
	users := min(1, mostUsers/float64(data.Users.Len()))
	tuning := min(0.1, max(0.04, fewRows/(users*float64(data.Len()))))
	return Shares{Users: users, Tuning: tuning, Report: min(tuning, 0.05)}
}

// rows is a plan's data, divided.
type rows struct {
	fit, tuning, report *dataset.Dataset
	held                *dataset.Dataset // tuning and report together
	isTuning            func(dataset.Entry) bool
}

func (p *Plan) split() rows {
	draw, drawUser := p.Data.Lottery(p.Seed), p.Data.Lottery(dataset.Mix(p.Seed))
	isHeld := func(e dataset.Entry) bool {
		return draw(e) < p.HeldOut.Tuning+p.HeldOut.Report && drawUser(dataset.Entry{User: e.User}) < p.HeldOut.Users
	}
	r := rows{isTuning: func(e dataset.Entry) bool { return draw(e) < p.HeldOut.Tuning }}
	r.fit = p.Data.Filter(func(e dataset.Entry) bool { return !isHeld(e) })
	if r.fit.Len() == 0 || r.fit.Ratings.Len() == 0 && p.Data.Ratings.Len() > 0 {
		r.fit, isHeld = p.Data, func(dataset.Entry) bool { return false } // too few rows to spare any
	}
	r.held = p.Data.Filter(isHeld)
	r.tuning = r.held.Filter(r.isTuning)
	r.report = r.held.Filter(func(e dataset.Entry) bool { return !r.isTuning(e) })
	return r
}
