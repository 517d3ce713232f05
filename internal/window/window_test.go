package window

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

func schedule(t *testing.T, zone string, open, closed []string) *Schedule {
	t.Helper()
	s, err := New(zone, open == nil)
	for i := 0; err == nil && i < len(open); i++ {
		err = s.Open(open[i])
	}
	for i := 0; err == nil && i < len(closed); i++ {
		err = s.Close(closed[i])
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, zone, open, closed, now, want string }{
		{"open", "Europe/Berlin", "Mon-Thu 09:00-16:00", "", "2026-12-21T14:59:59Z", "2026-12-21T14:59:59Z"},
		{"its end is shut", "Europe/Berlin", "Mon-Thu 09:00-16:00", "", "2026-12-17T15:00:00Z", "2026-12-21T08:00:00Z"},
		{"summer", "Europe/Berlin", "mon - thursday 9:00 - 16:00", "", "2026-03-27T12:00:00Z", "2026-03-30T07:00:00Z"},
		{"closed dates", "Europe/Berlin", "Mon-Thu 09:00-16:00", "2026-12-23..2027-01-04", "2026-12-23T10:00:00Z", "2027-01-05T08:00:00Z"},
		{"a closed date ends by the zone", "Pacific/Kiritimati", "", "2026-12-23", "2026-12-22T10:00:00Z", "2026-12-23T10:00:00Z"},
		{"closed for long", "America/Los_Angeles", "", "2026-01-01..2999-12-31", "2026-12-23T10:00:00Z", "3000-01-01T08:00:00Z"},
		{"past midnight", "", "Sat 22:00-02:00", "", "2026-12-27T01:30:00Z", "2026-12-27T01:30:00Z"},
		{"round the weekend", "", "Fri-Mon", "Sat,Sun 00:00-24:00", "2026-12-26T01:30:00Z", "2026-12-28T00:00:00Z"},
		{"a skipped hour", "Europe/Berlin", "Sun 02:00-03:00", "", "2026-03-28T12:00:00Z", "2026-04-05T00:00:00Z"},
		{"a repeated hour", "Europe/Berlin", "Sun 02:00-02:30", "", "2026-10-25T00:45:00Z", "2026-10-25T01:00:00Z"},
	} {
		list := func(text string) []string { return map[bool][]string{true: {text}}[text != ""] }
		now, _ := time.Parse(time.RFC3339, c.now)
		if got := schedule(t, c.zone, list(c.open), list(c.closed)).Next(now).Format(time.RFC3339); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestNextAgreesWithTheWallClock(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	zones := []string{"Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu"}
	for range 200 {
		weekday, start, length := time.Weekday(random.IntN(7)), random.IntN(day), 1+random.IntN(180)
		end := (start + length) % day
		text := fmt.Sprintf("%s %d:%02d-%d:%02d", weekday, start/60, start%60, end/60, end%60)
		s := schedule(t, zones[random.IntN(len(zones))], []string{text}, nil)
		_, change := time.Date(2026, time.Month(1+random.IntN(12)), 1, 0, 0, 0, 0, s.zone).ZoneBounds()
		if change.IsZero() || change.Year() > 2027 {
			change = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
		}
		now := change.Add(-time.Duration(random.IntN(week)) * time.Minute)
		want := now
		for ; ; want = want.Add(time.Minute) {
			wall := want.In(s.zone)
			if (int(wall.Weekday()-weekday)*day+wall.Hour()*60+wall.Minute()-start+week)%week < length {
				break
			}
		}
		if got := s.Next(now); !got.Equal(want) {
			t.Fatalf("%s in %s from %s: got %s, want %s", text, s.zone, now, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"": "is not days", "Mon 9-17": "is not days", "Mun 09:00-10:00": `"Mun"`, "Mon- 09:00-10:00": `"Mon-"`, "Mon 09:00-25:00": "past 24:00",
		"09:00-09:00": "starts when it ends", "2026-02-30": "is not a date", "2027-01-03..2026-12-23": "ends before",
	} {
		if err := schedule(t, "", nil, nil).Close(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
	if schedule(t, "", []string{"Mon 09:00-10:00"}, []string{"Mon"}).EverOpens() {
		t.Error("it opens on a day that is closed")
	}
}
