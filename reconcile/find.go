package reconcile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/text"
	"github.com/restack/restack/store"
)

// Find returns the records that the addresses name, or all for no address, in
// the order of their addresses. A record's key, as text, names it too.
func Find(snapshot *store.Snapshot, addresses []string) ([]*store.Record, error) {
	var found []*store.Record
	var known []string
	used := map[string]bool{}
	for key, rec := range snapshot.Records {
		known = append(known, rec.Address, addr.Block(rec.Address))
		match := len(addresses) == 0
		for _, pattern := range addresses {
			if addr.Matches(pattern, rec.Address) || pattern == key.String() {
				match, used[pattern] = true, true
			}
		}
		if match {
			found = append(found, rec)
		}
	}
	for _, pattern := range addresses {
		if !used[pattern] {
			slices.Sort(known)
			return nil, unknownAddress(pattern, "the state", known)
		}
	}
	slices.SortFunc(found, compareRecords)
	return found, nil
}

func compareRecords(a, b *store.Record) int {
	if a.Address != b.Address {
		return compareAddresses(a.Address, b.Address)
	}
	return strings.Compare(a.Key.String(), b.Key.String())
}

// compareAddresses puts stack.fn[2] before stack.fn[10].
func compareAddresses(a, b string) int {
	if addr.Block(a) == addr.Block(b) && len(a) != len(b) && !strings.Contains(a+b, `"`) {
		return len(a) - len(b)
	}
	return strings.Compare(a, b)
}

func unknownAddress(pattern, place string, known []string) error {
	like := text.Suggest(pattern, known)
	if i := slices.IndexFunc(known, func(address string) bool { return strings.HasSuffix(address, "."+pattern) }); i >= 0 {
		like = known[i]
	}
	if like != "" {
		return fmt.Errorf("%s is not in %s\nDid you mean %s?", pattern, place, like)
	}
	return fmt.Errorf("%s is not in %s\nAn address looks like stack.app, stack.app[0] or 'stack.app[\"eu\"]'", pattern, place)
}
