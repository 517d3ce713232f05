package schedule_test

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/schedule"
)

func TestWalkPastSlow(t *testing.T) {
	const patience = 10
	for name, c := range map[string]struct {
		graph         schedule.Graph
		limit         int
		takes, starts []time.Duration
		stalledTakes  time.Duration
		stalls        []string
	}{
		"quick visits keep to the limit": {
			graph: schedule.Graph{nil, nil, nil}, limit: 1, takes: []time.Duration{9, 9, 9}, starts: []time.Duration{0, 9, 18},
		},
		"a slow visit gives up its place": {
			graph: schedule.Graph{nil, nil, nil}, limit: 1, takes: []time.Duration{95, 3, 3}, starts: []time.Duration{0, 20, 23},
			stalls: []string{"30ns [false true true]"},
		},
		"a slow visit that ends frees no second place": {
			graph: schedule.Graph{nil, nil, nil}, limit: 1, takes: []time.Duration{22, 5, 1}, starts: []time.Duration{0, 20, 25},
		},
		"what follows a slow visit waits for it": {
			graph: schedule.Graph{nil, {0}, nil}, takes: []time.Duration{95, 1, 1}, starts: []time.Duration{0, 95, 0},
			stalls: []string{"20ns [false false true]"},
		},
		"it stalls again only after a visit has ended": {
			graph: schedule.Graph{nil, nil}, takes: []time.Duration{95, 45}, starts: []time.Duration{0, 0},
			stalls: []string{"20ns [false false]", "50ns [false true]"},
		},
		"no visit starts during a stall": {
			graph: schedule.Graph{nil, {0}}, takes: []time.Duration{25, 1}, starts: []time.Duration{0, 27},
			stalledTakes: 7, stalls: []string{"20ns [false false]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began, starts := time.Now(), make([]time.Duration, len(c.graph))
				var stalls []string
				c.graph.WalkPastSlow(c.limit, patience, func(key int) {
					starts[key] = time.Since(began)
					time.Sleep(c.takes[key])
				}, func(visited []bool) {
					stalls = append(stalls, fmt.Sprint(time.Since(began), visited))
					time.Sleep(c.stalledTakes)
				})
				if !slices.Equal(starts, c.starts) || !slices.Equal(stalls, c.stalls) {
					t.Errorf("started at %v and stalled at %q, want %v and %q", starts, stalls, c.starts, c.stalls)
				}
				for key, start := range starts {
					if time.Since(began) < start+c.takes[key] {
						t.Errorf("it returned before the visit of %d", key)
					}
				}
			})
		})
	}
}
