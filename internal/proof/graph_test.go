package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const (
	kindName      = "stack"
	sourceAddress = "source.app"
	maxBlocks     = 3
)

// layout is the part of a config that decides what is deployed. It is comparable, so that deployments can be reused.
type layout struct {
	blocks [maxBlocks]block
	// forked has the last block depend on the first, and not on the one before it.
	forked bool
}

// block is absent if its count is zero.
type block struct {
	name    string
	count   int
	follows [locations]bool
	// viaSource has it follow app through the source node.
	viaSource bool
	// usesOutput makes an output of its dependency one of its inputs.
	usesOutput bool
}

// policy is the part of a block that decides when it may be written.
type policy struct {
	hold        []reconcile.Rule
	maxFailures int
	// noPreview has its kind offer no preview.
	noPreview bool
	// windowed has it wait for opening hours, and checked has a check refuse whatever replaces data.
	windowed, checked bool
}

// resource is one instance of a block, and the real stack behind it.
type resource struct {
	block
	policy
	stack
	address                 string
	key                     store.Key
	recordName, controlName string
	parents, ancestors      []*resource
	hasOutput               bool
	approvals               []approval
}

func (w *world) drawLayout() (l layout) {
	shapes := [][]block{
		{{name: "canary", count: 1}, {name: "prod", count: 1}},
		{{name: "canary", count: 1}, {name: "prod", count: 1}},
		{{name: "canary", count: 1}, {name: "mid", count: 1}, {name: "prod", count: 1}},
		{{name: "canary", count: 1}, {name: "mid", count: 1}, {name: "prod", count: 1}},
		{{name: "fleet", count: 3}},
		{{name: "canary", count: 1}, {name: "fleet", count: 2 + w.rand.IntN(2)}},
		{{name: "fleet", count: 2}, {name: "prod", count: 1}},
	}
	shape, sourced := pick(w, shapes), w.oneIn(4)
	for i, b := range shape {
		b.follows = [locations]bool{app: true, lib: w.oneIn(3)}
		if len(shape) > 1 && (b.name == "mid" && w.oneIn(2) || w.oneIn(6)) {
			b.follows = [locations]bool{lib: true}
		}
		b.viaSource = sourced && b.follows[app] && !w.oneIn(3)
		b.usesOutput = i > 0 && w.oneIn(5)
		l.blocks[i] = b
	}
	l.forked = len(shape) == maxBlocks && w.oneIn(5)
	return l
}

func (w *world) drawPolicy(b block) (p policy) {
	if w.oneIn(2) {
		p.hold = append(p.hold, reconcile.HoldOutside)
	}
	switch w.rand.IntN(12) {
	case 0:
		p.hold = append(p.hold, reconcile.HoldAll)
	case 1, 2:
		p.hold, p.noPreview = append(p.hold, reconcile.HoldStateful), w.oneIn(6)
	}
	p.windowed, p.checked = w.oneIn(10), w.oneIn(10)
	if b.count > 1 && !w.oneIn(5) {
		p.maxFailures = 1 + w.rand.IntN(b.count-1)
	}
	return p
}

// build expands a layout to resources, each after its parents.
func (w *world) build(l layout, policyOf func(block) policy) {
	var instances [maxBlocks][]*resource
	for i, b := range l.blocks {
		var parents []*resource
		if l.forked && i > 0 {
			parents = instances[0]
		} else if i > 0 {
			parents = instances[i-1]
		}
		p := policyOf(b)
		for n := range b.count {
			instances[i] = append(instances[i], newResource(b, p, n, parents))
		}
		w.resources = append(w.resources, instances[i]...)
	}
}

func newResource(b block, p policy, index int, parents []*resource) *resource {
	r := &resource{block: b, policy: p, address: b.name, parents: parents}
	if b.count > 1 {
		r.address = fmt.Sprintf("%s[%d]", b.name, index)
	}
	r.address = kindName + "." + r.address
	r.key = store.Key{Kind: kindName, Account: "1", Region: "r", Name: fmt.Sprint(b.name, index)}
	r.recordName, r.controlName = "records/"+r.key.String(), "controls/"+r.key.String()
	if len(parents) > 0 {
		r.ancestors = slices.Concat(parents, parents[0].ancestors)
		parents[0].hasOutput = parents[0].hasOutput || b.usesOutput
	}
	return r
}

func (r *resource) holds(rule reconcile.Rule) bool { return slices.Contains(r.hold, rule) }

func (r *resource) sharesContent(other *resource) bool {
	for loc := range locations {
		if r.follows[loc] && other.follows[loc] {
			return true
		}
	}
	return false
}

func (r *resource) describe() string {
	words := []string{r.address, "follows"}
	for loc := range locations {
		if r.follows[loc] {
			words = append(words, loc.String())
		}
	}
	if r.viaSource {
		words = append(words, "(app through the source)")
	}
	for _, parent := range r.parents {
		words = append(words, "after", parent.address)
	}
	if r.usesOutput {
		words = append(words, "(uses its output)")
	}
	if r.hold != nil {
		words = append(words, fmt.Sprint("hold=", r.hold))
	}
	if r.noPreview {
		words = append(words, "(no preview)")
	}
	if r.windowed {
		words = append(words, "(in a window)")
	}
	if r.checked {
		words = append(words, "(checked)")
	}
	if r.maxFailures > 0 {
		words = append(words, fmt.Sprint("max_failures=", r.maxFailures))
	}
	return strings.Join(words, " ")
}
