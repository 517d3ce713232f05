package stackset

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// judge walks the deployed and the new tree of templates side by side.
type judge struct {
	// old is empty if what the deployed template pulls in is not known.
	old, next []store.Content
	// load returns a template by its hash, or store.ErrNoBlob.
	load    func(ctx context.Context, sum string) (*template.Template, error)
	effects []reconcile.Effect
}

// level is one stack in both trees. A template is nil where the stack does not exist.
type level struct {
	// name is that of its content, and path its logical ids.
	name, path string
	old, next  *template.Template
	given      map[string]bool
	// conditional says that the whole stack may come or go.
	conditional bool
}

func (j *judge) unknown(at, why string) {
	j.effects = append(j.effects, reconcile.Effect{
		Action: "unknown", Resource: at, Detail: why,
		Rules: []reconcile.Rule{reconcile.HoldStateful, reconcile.HoldDestructive, reconcile.HoldIAM},
	})
}

func (j *judge) add(action, at, resourceType, detail string) {
	j.effects = append(j.effects, reconcile.Effect{
		Action: action, Resource: at, Type: resourceType, Detail: detail, Rules: resource.RulesFor(action, resourceType),
	})
}

func (j *judge) stack(ctx context.Context, l level) error {
	c := template.Compare(l.old, l.next, l.given)
	if why := c.Opaque(); why != "" {
		j.unknown(l.path, why)
	}
	pulled := j.pulledIn(l.name)
	c.Nested = func(id string) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(nestedAt)), func(property string) bool {
			return j.mayHaveMoved(l.name + " > Resources/" + id + "/Properties/" + property)
		})
	}
	for _, d := range c.Resources() {
		d.Condition = d.Condition || l.conditional
		prefix := l.name + " > Resources/" + d.ID + "/"
		child := prefix + "Properties/" + cmp.Or(nestedAt[d.NewType], nestedAt[d.OldType])
		moved := slices.ContainsFunc(pulled, func(c store.Content) bool { return strings.HasPrefix(c.Name, prefix) && j.moved(c.Name) })
		j.resource(path.Join(l.path, d.ID), d, moved)
		if nestedAt[d.OldType] != "" || nestedAt[d.NewType] != "" {
			pulled = slices.DeleteFunc(pulled, func(c store.Content) bool { return c.Name == child })
			if err := j.nested(ctx, level{name: child, path: path.Join(l.path, d.ID), given: c.Passed(d.ID), conditional: d.Condition}, d); err != nil {
				return err
			}
		}
	}
	// What is left are includes, and stacks that a loop makes.
	for _, c := range pulled {
		if isPart(c) && j.mayHaveMoved(c.Name) {
			j.unknown(l.path, "what it pulls in at "+strings.TrimPrefix(c.Name, l.name+" > ")+" may differ")
		}
	}
	return nil
}

// nestedAt gives the property that locates the template, for each type that is a nested stack.
var nestedAt = map[string]string{"AWS::CloudFormation::Stack": "TemplateURL", "AWS::Serverless::Application": "Location"}

func (j *judge) resource(at string, d template.Difference, moved bool) {
	switch {
	case d.OldType != d.NewType:
		if d.OldType != "" {
			j.add("remove", at, d.OldType, "")
		}
		if d.NewType != "" {
			j.add("add", at, d.NewType, "")
		}
	case d.Condition:
		j.add("replace", at, d.NewType, "may be replaced or removed: its condition differs")
	case d.Why != "" && nestedAt[d.NewType] == "": // no property replaces a nested stack
		j.add("replace", at, d.NewType, "may be replaced: "+d.Why)
	case d.Touched || moved:
		j.add("modify", at, d.NewType, "")
	}
}

func (j *judge) nested(ctx context.Context, l level, d template.Difference) (err error) {
	// A stack whose condition is false has no content.
	was, is := find(j.old, l.name), find(j.next, l.name)
	if nestedAt[d.OldType] != "" && (len(j.old) == 0 || d.OldType != d.NewType && d.NewType != "") {
		j.unknown(l.path, "its deployed template is not known")
		return nil
	}
	if was != nil && !was.Tracked || is != nil && !is.Tracked {
		if d.Why != "" || d.Condition || j.mayHaveMoved(l.name) {
			j.unknown(l.path, "its template is not tracked")
		}
		return nil
	}
	if was != nil {
		l.old, err = j.load(ctx, was.SHA256)
	}
	if is != nil && err == nil {
		l.next, err = j.load(ctx, is.SHA256)
	}
	if errors.Is(err, store.ErrNoBlob) {
		j.unknown(l.path, "its deployed template is not stored")
		return nil
	}
	if err != nil {
		return err
	}
	return j.stack(ctx, l)
}

// pulledIn lists what either edition of a template pulls in directly, each name once.
func (j *judge) pulledIn(name string) (pulled []store.Content) {
	for _, c := range slices.Concat(j.next, j.old) {
		if id, under := strings.CutPrefix(c.Name, name+" > "); under && !strings.Contains(id, " > ") && find(pulled, c.Name) == nil {
			pulled = append(pulled, c)
		}
	}
	return pulled
}

// moved reports whether the content, or any below it, is known to differ.
func (j *judge) moved(name string) bool {
	return !slices.EqualFunc(below(j.old, name), below(j.next, name), func(a, b store.Content) bool {
		return a.Name == b.Name && a.SHA256 == b.SHA256 && (a.Tracked || a.Location == b.Location)
	})
}

// mayHaveMoved also counts a template that CloudFormation reads and restack does not.
func (j *judge) mayHaveMoved(name string) bool {
	return j.moved(name) || slices.ContainsFunc(below(j.next, name), func(c store.Content) bool {
		return !c.Tracked && !c.Pinned && isPart(c)
	})
}

// isPart reports whether the content adds to the template that pulls it in.
func isPart(c store.Content) bool {
	return c.Kind == template.KindNested || c.Kind == template.KindInclude
}

func below(contents []store.Content, name string) []store.Content {
	return slices.DeleteFunc(slices.Clone(contents), func(c store.Content) bool {
		return c.Name != name && !strings.HasPrefix(c.Name, name+" > ")
	})
}

func find(contents []store.Content, name string) *store.Content {
	if i := slices.IndexFunc(contents, func(c store.Content) bool { return c.Name == name }); i >= 0 {
		return &contents[i]
	}
	return nil
}
