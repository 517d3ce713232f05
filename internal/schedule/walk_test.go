package schedule_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/restack/restack/internal/schedule"
)

func TestWalkStartsEachKeyWhenItsOwnDependenciesEnd(t *testing.T) {
	graph, takes := schedule.Graph{nil, nil, {0}, {1}, {2, 3}}, []time.Duration{40, 1, 1, 1, 1}
	for limit, want := range map[int][]time.Duration{0: {0, 0, 40, 1, 41}, 1: {0, 40, 41, 42, 43}} {
		synctest.Test(t, func(t *testing.T) {
			start, got := time.Now(), make([]time.Duration, len(graph))
			graph.Walk(limit, func(key int) {
				got[key] = time.Since(start)
				time.Sleep(takes[key])
			})
			if !slices.Equal(got, want) {
				t.Errorf("limit %d: started at %v, want %v", limit, got, want)
			}
		})
	}
}

func TestCycle(t *testing.T) {
	if got := (schedule.Graph{{1}, {2}, {3}, {1}}).Cycle(); !slices.Equal(got, []int{1, 2, 3, 1}) {
		t.Errorf("cycle is %v", got)
	}
	if got := (schedule.Graph{{1, 2}, {2}, nil}).Cycle(); got != nil {
		t.Errorf("a diamond is no cycle: %v", got)
	}
}
