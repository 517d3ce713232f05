package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/reconcile"
)

// many is the number of results above which instances that fared alike are printed together.
const many = 20

// group is instances of one block that fared alike. The first speaks for all.
type group []reconcile.Result

// incidental matches what differs between two reports of one problem.
var incidental = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]+Z|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|restack-[0-9a-f]{16}-[0-9a-f]{16}|--digest [0-9a-f]+`)

// grouped keeps the order in which each group first appears.
func grouped(results []reconcile.Result) []group {
	var groups []group
	index := map[string]int{}
	for _, r := range results {
		block := addr.Block(r.Address)
		word, _ := verdict(r)
		key := incidental.ReplaceAllString(fmt.Sprintln(block, word, r.Reasons, r.Notes, r.Err, r.Effects, messages(r)), "")
		key = strings.ReplaceAll(key, r.Address, "")
		if i, ok := index[key]; ok && len(results) > many {
			groups[i] = append(groups[i], r)
		} else {
			index[key], groups = len(groups), append(groups, group{r})
		}
	}
	return groups
}

// subject names the group.
func (g group) subject() string {
	if len(g) == 1 {
		return Clean(g[0].Address)
	}
	block := addr.Block(g[0].Address)
	return fmt.Sprintf("%s (%d instances)", Clean(block), len(g))
}

// members lists the group's instances: all if they need attention, and otherwise a few.
func (s *Stream) members(g group) {
	const few, perLine = 4, 4
	if len(g) == 1 {
		return
	}
	var keys []string
	for _, r := range g {
		_, key, _ := strings.Cut(r.Address, "[")
		keys = append(keys, "["+Clean(key))
	}
	if len(keys) > few && g[0].Err == nil {
		s.Line(" ", strings.Join(keys[:few-1], " "), "and", count(len(keys)-few+1, "more"))
		return
	}
	for line := range slices.Chunk(keys, perLine) {
		s.Line(" ", strings.Join(line, " "))
	}
}

// tally counts the results by a word for each, as in "3 updated, 1 failed".
func tally(results []reconcile.Result, word func(reconcile.Result) string) string {
	var words []string
	counts := map[string]int{}
	for _, r := range results {
		w := word(r)
		if counts[w]++; counts[w] == 1 {
			words = append(words, w)
		}
	}
	for i, w := range words {
		words[i] = count(counts[w], w)
	}
	return strings.Join(words, ", ")
}
