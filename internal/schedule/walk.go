// Package schedule orders work: a graph of keys that is walked concurrently,
// paced waits, and claims that keep one key in one pair of hands.
package schedule

import (
	"slices"
	"time"
)

// Graph lists, for each key, the keys that come before it. Keys are indexes.
type Graph [][]int

// Reverse returns the graph with every edge turned round.
func (g Graph) Reverse() Graph {
	reversed := make(Graph, len(g))
	for key, before := range g {
		for _, b := range before {
			reversed[b] = append(reversed[b], key)
		}
	}
	return reversed
}

// Cycle returns a path that ends where it starts, or nil if there is none.
func (g Graph) Cycle() []int {
	const (
		onPath = 1 + iota
		cleared
	)
	state := make([]byte, len(g))
	var path []int
	var visit func(key int) []int
	visit = func(key int) []int {
		switch state[key] {
		case cleared:
			return nil
		case onPath:
			return append(path[slices.Index(path, key):], key)
		}
		state[key], path = onPath, append(path, key)
		for _, b := range g[key] {
			if cycle := visit(b); cycle != nil {
				return cycle
			}
		}
		state[key], path = cleared, path[:len(path)-1]
		return nil
	}
	for key := range g {
		if cycle := visit(key); cycle != nil {
			return cycle
		}
	}
	return nil
}

// Spread marks all that comes before a marked key, going through the keys that pass allows.
func (g Graph) Spread(marked []bool, pass func(key int) bool) {
	var queue []int
	for key, m := range marked {
		if m {
			queue = append(queue, key)
		}
	}
	for ; len(queue) > 0; queue = queue[1:] {
		for _, b := range g[queue[0]] {
			if !marked[b] && pass(b) {
				marked[b] = true
				queue = append(queue, b)
			}
		}
	}
}

// Walk visits each key as soon as those before it have been visited, at most
// limit at once, or without limit if that is zero. It returns when all visits
// have. Keys on a cycle are never visited.
func (g Graph) Walk(limit int, visit func(key int)) { g.WalkPastSlow(limit, 0, visit, nil) }

// WalkPastSlow is Walk, in which a visit is slow once it has taken between one and two
// times patience, and then no longer counts against the limit. Whenever only slow visits
// are left, stalled is shown which keys have been visited. No visit starts until it returns.
func (g Graph) WalkPastSlow(limit int, patience time.Duration, visit func(key int), stalled func(visited []bool)) {
	after, waiting, visited := g.Reverse(), make([]int, len(g)), make([]bool, len(g))
	var ready []int
	for key, before := range g {
		if waiting[key] = len(before); len(before) == 0 {
			ready = append(ready, key)
		}
	}
	done, ticks := make(chan int), time.Tick(patience)
	// young holds the visits that are not slow, and whether each has seen a tick.
	young, news := map[int]bool{}, true
	for running := 0; running > 0 || len(ready) > 0; {
		for ; len(ready) > 0 && (limit == 0 || len(young) < limit); ready = ready[1:] {
			running, young[ready[0]] = running+1, false
			go func(key int) {
				visit(key)
				done <- key
			}(ready[0])
		}
		select {
		case key := <-done:
			delete(young, key)
			running, visited[key], news = running-1, true, true
			for _, next := range after[key] {
				if waiting[next]--; waiting[next] == 0 {
					ready = append(ready, next)
				}
			}
		case <-ticks:
			if age(young); len(young)+len(ready) == 0 && news {
				news = false
				stalled(visited)
			}
		}
	}
}

func age(young map[int]bool) {
	for key, ticked := range young {
		if young[key] = true; ticked {
			delete(young, key)
		}
	}
}
