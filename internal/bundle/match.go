package bundle

import (
	"context"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

func isCopy(loc trigger.Location) bool { return strings.HasPrefix(loc.Key, copyPrefix) }

// Comparison is how a bundle differs from the one that a resource runs.
type Comparison struct {
	// Moved names the inputs that cannot be shown to be what it runs.
	Moved []string
	// Diffs has the templates among them.
	Diffs []reconcile.Diff
	// Memory is the bundle's, as the resource runs it. It holds only if nothing has moved.
	Memory Memory
}

type comparer struct {
	*Bundle
	Comparison
	live *Bundle
}

// Compare sets the bundle beside what [Bundle.Live] has returned. A pin of the same bytes is no difference.
func (b *Bundle) Compare(ctx context.Context, live *Bundle) (Comparison, error) {
	c := &comparer{Bundle: b, live: live, Comparison: Comparison{Memory: b.Remember()}}
	err := c.template(ctx, b.root, live.root)
	slices.Reverse(c.Diffs) // parents first
	if m := &c.Memory; len(m.Versions)+len(m.Loose) == 0 {
		m.Versions, m.Loose = nil, nil // as it reads back from a record
	}
	return c.Comparison, err
}

// template compares it, with the pins that was has for the same places, to was.
func (c *comparer) template(ctx context.Context, it, was *item) error {
	pins := map[string]template.Pin{}
	for _, child := range slices.Backward(it.children) {
		if !child.tracked {
			continue
		}
		old := was.child(child.name)
		if pin, ok := c.pinOf(child, old); ok {
			pins[child.ref.ID] = pin
		} else if old != nil && old.ref.Location == child.ref.Location && old.tracked && child.way != leftAlone {
			c.Memory.Loose[child.looseKey()] = child.content.SHA256
		}
		if child.isTemplate() {
			if err := c.template(ctx, child, old); err != nil {
				return err
			}
		} else if same, err := c.sameCode(ctx, child, old, pins); err != nil {
			return err
		} else if !same {
			c.Moved = append(c.Moved, child.name)
		}
	}
	return c.texts(ctx, it, was, pins)
}

// pinOf returns the pin by which the resource names it, if that is a pin of the sort that restack makes.
func (c *comparer) pinOf(it, was *item) (template.Pin, bool) {
	if it.ref.Dynamic {
		// A reference with a version is none to follow. The text shows whether it is this version.
		return template.Pin{Version: it.content.Version}, was == nil && it.ref.Fixed == ""
	}
	if was == nil || was.ref.Location == it.ref.Location || it.ref.Fixed != "" {
		return template.Pin{}, false
	}
	at, own := was.source.Location, it.source.Location
	pin := template.Pin{Bucket: at.Bucket, Key: at.Key, Version: at.Version, URL: was.ref.Location}
	return pin, isCopy(at) || own.Scheme == trigger.S3 && at.Bucket == own.Bucket && at.Key == own.Key && (own.Version == "" || own.Version == at.Version)
}

func (c *comparer) sameCode(ctx context.Context, it, was *item, pins map[string]template.Pin) (bool, error) {
	pin, pinned := pins[it.ref.ID]
	switch {
	case was == nil:
		return pinned, nil
	case was.tracked:
		return was.content.SHA256 == it.content.SHA256, nil
	case !pinned || was.lost:
		return false, nil
	case isCopy(was.source.Location):
		return pin.Key == copyPrefix+it.content.SHA256, nil
	case pin.Version == "":
		return false, nil
	case pin.Version != it.content.Version:
		old, err := c.loader.Reader.Read(ctx, was.source)
		if isAbsent(err) {
			return false, nil
		} else if err != nil || old.SHA256 != it.content.SHA256 {
			return false, err
		}
	}
	c.Memory.Versions[it.versionKey()] = pin.Version
	return true, nil
}

func (c *comparer) texts(ctx context.Context, it, was *item, pins map[string]template.Pin) error {
	body, err := c.pinned(ctx, it, pins)
	if err != nil {
		return err
	}
	d := reconcile.Diff{Name: it.source.Location.String(), New: plainText(body)}
	if was != nil && was.tracked {
		old, err := c.live.text(ctx, was)
		if err != nil {
			return err
		}
		if it == c.root {
			old = c.live.running.body()
		}
		if c.sameText(it, body, old) {
			if !c.live.running.hasValuesOf(was) {
				c.Moved = append(c.Moved, it.name)
			}
			return nil
		}
		d.Old = plainText(old)
	} else if was != nil {
		d.Name += " (the old text is not stored)"
	}
	if c.Moved = append(c.Moved, it.name); !slices.Contains(c.Diffs, d) {
		c.Diffs = append(c.Diffs, d)
	}
	return nil
}

func (c *comparer) sameText(it *item, body, old []byte) bool {
	likeness := template.Like(body, old)
	// Where AWS has not returned every character, the time decides. A file's is not trusted.
	return likeness == template.Same ||
		likeness == template.Alike && it == c.root && it.source.Location.Scheme == trigger.S3 && c.live.running.before(it.content.Modified)
}

// pinned goes without the pins if they do not fit, which shows as a difference.
func (c *comparer) pinned(ctx context.Context, it *item, pins map[string]template.Pin) ([]byte, error) {
	if len(pins) > 0 {
		t, err := c.parse(ctx, it)
		if err != nil {
			return nil, err
		}
		if body, err := t.Pin(it.context, pins); err == nil {
			return body, nil
		}
	}
	return c.text(ctx, it)
}
