package bundle

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"time"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// Running is what AWS says that a resource runs.
type Running struct {
	Template   []byte
	Parameters map[string]template.Value
	// Resolved holds the values that its SSM-typed parameters got, by their names in SSM.
	Resolved map[string]string
	// Since is when its last successful operation began.
	Since time.Time
	// Vouched says that it is known to run the bundle, however lately that was uploaded again.
	Vouched bool
}

// body leaves out a byte-order mark, which AWS returns as question marks.
func (r *Running) body() []byte { return bytes.TrimLeft(r.Template, "?") }

// before allows for S3 keeping whole seconds.
func (r *Running) before(written time.Time) bool {
	return r.Vouched || !written.IsZero() && written.Before(r.Since.Truncate(time.Second))
}

// hasValue reports whether an SSM parameter is as the resource read it.
func (r *Running) hasValue(name, sum string, written time.Time) bool {
	if value, ok := r.Resolved[name]; ok {
		return hashing.Bytes([]byte(value)) == sum
	}
	return r.before(written)
}

// hasValuesOf is hasValue for all the SSM parameters that decide what a template pulls in.
func (r *Running) hasValuesOf(it *item) bool {
	for name, v := range it.ssm {
		if !r.hasValue(name, hashing.Bytes([]byte(v.Text)), v.Modified) {
			return false
		}
	}
	return true
}

// Live returns the bundle that a resource runs, or nil if its templates cannot be understood. It leaves
// out, as lost, what has been written since it was deployed. b must have been followed.
func (b *Bundle) Live(ctx context.Context, r Running) (*Bundle, error) {
	body := r.body()
	if len(body) == 0 {
		return nil, nil // a stack that only holds a change set
	}
	own, err := b.text(ctx, b.root)
	if err != nil {
		return nil, err
	}
	if template.Like(own, body) != template.Differs {
		// It is the best guess at the characters that AWS has not returned, and a rollback must not count it among what changed.
		body = own
	}
	// b has just read whatever the two share.
	live := &Bundle{loader: b.loader, spec: b.spec, session: b.session, bucket: b.bucket, running: &r}
	live.root = &item{
		name: kindRoot, ref: b.root.ref, source: b.root.source, tracked: true, body: body,
		content: trigger.Content{SHA256: hashing.Bytes(body), Size: int64(len(body))},
	}
	use := b.use
	use.Parameters, use.Memory = r.Parameters, Memory{Loose: maps.Clone(b.use.Memory.Loose)}
	if err = live.summarise(ctx, live.root); err == nil {
		live.Summary = live.root.summary
		err = live.Follow(ctx, use)
	}
	if _, bad := errors.AsType[badTemplateError](err); bad {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	live.use.Memory.Loose = live.unpinned()
	live.plan(live.editable())
	return live, nil
}

// dropIfRewritten keeps bytes that the resource may never have read from passing for what it runs.
func (b *Bundle) dropIfRewritten(it *item) {
	if it.tracked && !b.runs(it) {
		it.tracked, it.lost, it.reason = false, true, "it was written after the last operation"
	}
}

func (b *Bundle) runs(it *item) bool {
	r, loc := b.running, it.source.Location
	sum, known := b.use.Memory.Loose[keyOf(it.name, it.place())]
	switch {
	case !r.hasValuesOf(it.parent):
		return false
	case loc.Version != "", isCopy(loc):
		return true
	case known && it.readOnce():
		return sum == it.content.SHA256
	case it.ref.Kind == template.KindSSM && !it.ref.Dynamic:
		return r.hasValue(loc.Key, it.content.SHA256, it.content.Modified)
	}
	return r.before(it.content.Modified)
}

// unpinned adds what the resource names by its place alone to Memory.Loose.
func (b *Bundle) unpinned() map[string]string {
	all := map[string]string{}
	maps.Copy(all, b.use.Memory.Loose)
	for it := range b.root.all() {
		if it.tracked && it != b.root && it.way != leftAlone && it.source.Location.Version == "" {
			all[it.looseKey()] = it.content.SHA256
		}
	}
	return all
}

// Learn adds to m the code that live runs from its own place, and plans b anew so that it stays there.
func (b *Bundle) Learn(live *Bundle, m *Memory) {
	known := maps.Clone(live.use.Memory.Loose)
	b.root.eachWith(live.root, func(it, was *item) {
		if was == nil || was.tracked || !was.lost || !it.isTemplate() {
			return
		}
		// What the overwritten template named is not known. Old code is either running, or gets deployed for its new location.
		for code := range it.all() {
			if code.tracked && code.ref.Kind == template.KindCode && !code.ref.Resolved && code.source.Location.Scheme == trigger.S3 &&
				known[code.looseKey()] == "" && live.running.before(code.content.Modified) {
				known[code.looseKey()] = code.content.SHA256
			}
		}
	})
	if len(known) > 0 {
		m.Loose, b.use.Memory.Loose = known, known
	}
	b.plan(b.editable())
}

// eachWith visits what is tracked in a tree, each with its namesake in another tree, or with nil.
func (it *item) eachWith(other *item, visit func(it, other *item)) {
	visit(it, other)
	for _, child := range it.children {
		if child.tracked {
			child.eachWith(other.child(child.name), visit)
		}
	}
}

func (it *item) child(name string) *item {
	if it != nil {
		for _, child := range it.children {
			if child.name == name {
				return child
			}
		}
	}
	return nil
}
