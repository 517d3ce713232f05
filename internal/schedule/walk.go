// Package schedule orders work: a graph of keys that is walked concurrently,
// paced waits, and claims that keep one key in one pair of hands.
package schedule

import "slices"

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
func (g Graph) Walk(limit int, visit func(key int)) {
	after := g.Reverse()
	waiting := make([]int, len(g))
	var ready []int
	for key, before := range g {
		if waiting[key] = len(before); len(before) == 0 {
			ready = append(ready, key)
		}
	}
	done := make(chan int)
	for running := 0; running > 0 || len(ready) > 0; running-- {
		for ; len(ready) > 0 && (limit == 0 || running < limit); ready = ready[1:] {
			running++
			go func(key int) {
				visit(key)
				done <- key
			}(ready[0])
		}
		for _, next := range after[<-done] {
			if waiting[next]--; waiting[next] == 0 {
				ready = append(ready, next)
			}
		}
	}
}
