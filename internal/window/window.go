// Package window says when a weekly schedule with closed dates is open.
package window

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // so that every machine agrees, with or without zone files
)

const (
	day  = 24 * 60
	week = 7 * day
)

// Schedule is open at the minutes of the week that are marked, by the wall clock of its zone, except on its closed dates.
type Schedule struct {
	zone    *time.Location
	minutes [week]bool
	closed  []dates
}

// dates are inclusive, as YYYY-MM-DD, which sorts as text.
type dates struct{ first, last string }

// New returns a schedule that is always open, or never, in the zone. An empty zone is UTC.
func New(zone string, always bool) (*Schedule, error) {
	location, err := time.LoadLocation(zone)
	if err != nil || zone == "Local" {
		return nil, errors.New(`is not a time zone, such as "Europe/Berlin" or "UTC"`)
	}
	s := &Schedule{zone: location}
	s.mark(0, week, always)
	return s, nil
}

// Open adds hours, such as "Mon-Thu 09:00-16:00".
func (s *Schedule) Open(text string) error { return s.markHours(text, true) }

// Close takes out hours, a date, or dates such as "2026-12-23..2027-01-03". Call it after Open.
func (s *Schedule) Close(text string) error {
	if !startsWithYear.MatchString(text) {
		return s.markHours(text, false)
	}
	first, last, isRange := strings.Cut(strings.Join(strings.Fields(text), ""), "..")
	if !isRange {
		last = first
	}
	for _, date := range []string{first, last} {
		if _, err := time.Parse(time.DateOnly, date); err != nil {
			return errors.New(`is not a date, or two such as "2026-12-23..2027-01-03"`)
		}
	}
	if last < first {
		return errors.New("ends before it starts")
	}
	s.closed = append(s.closed, dates{first, last})
	return nil
}

// EverOpens reports whether any minute of the week is open.
func (s *Schedule) EverOpens() bool { return slices.Contains(s.minutes[:], true) }

var (
	startsWithYear = regexp.MustCompile(`^\s*\d{4}-`)
	hours          = regexp.MustCompile(`^\s*([A-Za-z][A-Za-z,\s-]*?)?\s*(?:(\d\d?):([0-5]\d)\s*-\s*(\d\d?):([0-5]\d))?\s*$`)
	errHours       = errors.New(`is not days and hours, such as "Mon-Thu 09:00-16:00" or "Sat,Sun"`)
)

// markHours takes an end that is before the start to be on the next day.
func (s *Schedule) markHours(text string, open bool) error {
	m := hours.FindStringSubmatch(text)
	if m == nil || m[1]+m[2] == "" {
		return errHours
	}
	start, end := 0, day
	if m[2] != "" {
		start, end = minuteOf(m[2], m[3]), minuteOf(m[4], m[5])
	}
	switch {
	case start >= day || end > day:
		return errors.New("has a time past 24:00")
	case start == end:
		return errors.New("starts when it ends; a whole day is 00:00-24:00")
	case end < start:
		end += day
	}
	days, err := parseDays(m[1])
	for _, d := range days {
		s.mark(d*day+start, d*day+end, open)
	}
	return err
}

func minuteOf(hour, minute string) int {
	h, _ := strconv.Atoi(hour) // the pattern has only digits
	m, _ := strconv.Atoi(minute)
	return h*60 + m
}

func (s *Schedule) mark(from, to int, open bool) {
	for m := from; m < to; m++ {
		s.minutes[m%week] = open
	}
}

func parseDays(text string) (days []int, err error) {
	if text = strings.Join(strings.Fields(text), ""); text == "" {
		text = "Sun-Sat"
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(part, "-")
		if !isRange {
			to = from
		}
		first, errFirst := weekday(from)
		last, errLast := weekday(to)
		if errFirst != nil || errLast != nil {
			return nil, fmt.Errorf("has %q, which is not a day such as Mon or days such as Mon-Fri", part)
		}
		for days = append(days, first); first != last; days = append(days, first) {
			first = (first + 1) % 7
		}
	}
	return days, nil
}

func weekday(name string) (int, error) {
	for d := range 7 {
		if full := time.Weekday(d).String(); strings.EqualFold(name, full) || strings.EqualFold(name, full[:3]) {
			return d, nil
		}
	}
	return 0, errHours
}

// Next returns the first instant from now on at which it is open. The schedule must ever open.
// It steps through real time, so an hour that the clock skips is never open, and one that it repeats is open twice.
func (s *Schedule) Next(now time.Time) time.Time {
	for at := now; ; {
		local := at.In(s.zone)
		date := local.Format(time.DateOnly)
		if i := slices.IndexFunc(s.closed, func(d dates) bool { return d.first <= date && date <= d.last }); i >= 0 {
			last, _ := time.Parse(time.DateOnly, s.closed[i].last) // Close has checked it
			// No zone is a day ahead of UTC.
			if at = at.Truncate(time.Minute).Add(time.Minute); last.After(at) {
				at = last
			}
			continue
		}
		minute := int(local.Weekday())*day + local.Hour()*60 + local.Minute()
		if s.minutes[minute] {
			return at.UTC()
		}
		at = at.Truncate(time.Minute).Add(s.shutFor(minute, local))
	}
}

// shutFor is how long it stays shut, as far as the clock's next change.
func (s *Schedule) shutFor(minute int, local time.Time) time.Duration {
	wait := 1
	for !s.minutes[(minute+wait)%week] {
		wait++
	}
	shut := time.Duration(wait) * time.Minute
	if _, change := local.ZoneBounds(); change.After(local) {
		return min(shut, change.Sub(local.Truncate(time.Minute)))
	}
	return shut
}
