package resource_test

import (
	"testing"
	"time"

	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/store"
)

func TestLastDeployed(t *testing.T) {
	began := time.Now().Add(-time.Hour)
	const year = 365 * 24 * time.Hour
	// Times are counted from when the last operation began.
	for name, c := range map[string]struct {
		succeeded []time.Duration
		want      time.Duration
	}{
		"no history":                         {nil, 0},
		"restack's own operation":            {[]time.Duration{-time.Hour, time.Minute}, time.Minute},
		"someone else's came later":          {[]time.Duration{-time.Minute}, 0},
		"a clock a year ahead":               {[]time.Duration{year}, 0},
		"an older entry from a clock ahead":  {[]time.Duration{30 * time.Minute, -time.Minute}, 0},
		"a true entry after one from a year": {[]time.Duration{year, time.Minute}, time.Minute},
	} {
		rec := &store.Record{}
		for _, after := range c.succeeded {
			rec.History = append(rec.History, store.Entry{Result: store.Succeeded, Time: began.Add(after)})
		}
		rec.History = append(rec.History, store.Entry{Result: store.Failed, Time: began.Add(40 * time.Minute)})
		if got := resource.LastDeployed(rec, began).Sub(began); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
