package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

const (
	maxDepth = 16
	// maxItems stops templates that each nest many others from multiplying without end.
	maxItems = 5000
	// readers bounds the reads for one template that run at once.
	readers = 8
)

// Use is how a bundle is deployed.
type Use struct {
	// Parameters leaves out those that take their default.
	Parameters map[string]template.Value
	StackName  string
	Memory     Memory
	// Spread is set for content that runs in many accounts and regions.
	Spread *Spread
}

// Follow finds and reads all that the template pulls in when it is used so.
func (b *Bundle) Follow(ctx context.Context, use Use) error {
	s := b.session
	b.use, b.root.context = use, template.Context{
		Parameters: use.Parameters, StackName: use.StackName,
		Region: s.Region, Account: s.Account, Partition: s.Partition, URLSuffix: s.URLSuffix,
	}
	if use.Spread != nil {
		b.root.context.Region, b.root.context.Account = "", ""
	}
	if err := b.expand(ctx, b.root); err != nil {
		return err
	}
	if b.replay != nil {
		return b.retrieve(ctx)
	}
	b.plan(b.editable())
	return nil
}

// editable reports whether the root can be sent with changes.
func (b *Bundle) editable() bool { return b.bucket.Name != "" || b.root.content.Size <= inlineLimit }

func (b *Bundle) expand(ctx context.Context, it *item) error {
	if err := b.scanWithSSM(ctx, it); err != nil {
		return err
	}
	var wanted []*item
	for _, ref := range it.scan.References {
		if ref.Active != nil && !*ref.Active && !it.mustPackage(ref) {
			continue
		}
		child := &item{name: it.name + " > " + ref.ID, ref: ref, parent: it}
		if it.children = append(it.children, child); b.wants(child) {
			wanted = append(wanted, child)
		}
	}
	if b.size += len(it.children); b.size > maxItems {
		return b.root.wrap(fmt.Errorf("it pulls in more than %d things\nSplit it into several stacks, or narrow follow or ignore", maxItems))
	}
	if err := b.readAll(ctx, wanted); err != nil {
		return err
	}
	for _, child := range wanted {
		if b.running != nil {
			b.dropIfRewritten(child)
		}
		if child.tracked && child.isTemplate() {
			if err := b.descend(ctx, child); err != nil {
				return err
			}
		}
	}
	return nil
}

// mustPackage reports a path that a transform meets, and refuses, before any condition is decided.
func (it *item) mustPackage(ref template.Reference) bool {
	transformed := ref.Kind == template.KindInclude || ref.Kind == template.KindCode && len(it.summary.Transforms) > 0
	return transformed && ref.Location != "" && !strings.Contains(ref.Location, "://")
}

func (b *Bundle) descend(ctx context.Context, it *item) error {
	it.context = it.parent.context
	if it.ref.Kind == template.KindNested {
		// CloudFormation makes up a child's name.
		it.context.Parameters, it.context.StackName, it.context.SSM = it.ref.Parameters, "", nil
	}
	path := []string{it.source.Location.String()}
	for above := it.parent; above != nil; above = above.parent {
		path = slices.Insert(path, 0, above.source.Location.String())
		// With other parameters, a condition may yet end the recursion.
		if above.content.SHA256 == it.content.SHA256 && above.place() == it.place() && maps.Equal(above.context.Parameters, it.context.Parameters) {
			return fmt.Errorf("templates pull each other in, in a cycle: %s\nRemove one of these references", strings.Join(path, " -> "))
		}
	}
	if it.depth() > maxDepth {
		return fmt.Errorf("templates are nested more than %d levels deep, at %s\nFlatten them, or look for a cycle", maxDepth, it.source.Location)
	}
	if err := b.summarise(ctx, it); err != nil {
		return err
	}
	if why := it.ref.OpenParameters; why != "" {
		it.context.Parameters = map[string]template.Value{}
		for _, p := range it.summary.Parameters {
			it.context.Parameters[p.Name] = template.Value{Unknown: why}
		}
		maps.Copy(it.context.Parameters, it.ref.Parameters)
	}
	return b.expand(ctx, it)
}

// scanWithSSM reads the SSM parameters on which locations depend, which may lead to others.
func (b *Bundle) scanWithSSM(ctx context.Context, it *item) error {
	it.ssm = map[string]trigger.Value{}
	for range maxDepth {
		if err := b.scan(ctx, it); err != nil || len(it.scan.NeedsSSM) == 0 || b.use.Spread != nil {
			return err
		}
		known := map[string]template.Value{}
		maps.Copy(known, it.context.SSM)
		for _, name := range it.scan.NeedsSSM {
			src := b.source(&item{}, trigger.Location{Scheme: trigger.SSM, Key: b.replay.valueKey(name)})
			v, err := b.loader.Reader.Value(ctx, src)
			switch known[name] = (template.Value{Text: v.Text}); {
			case b.neverReadable(src, err), v.Secret:
				known[name] = template.Value{Unknown: "SSM parameter " + name + " cannot be read"}
			case err != nil:
				return err
			default:
				b.readable, it.ssm[name] = append(b.readable, keyOf(src.Location.String())), v
			}
		}
		it.context.SSM = known
	}
	return nil
}

// wants locates it, and reports whether to read it. If not, it gives the reason.
func (b *Bundle) wants(it *item) bool {
	ref := it.ref
	if ref.Kind == template.KindSecret {
		it.reason = "a reference to a secret is never followed or rewritten"
		return false
	}
	if ref.Location == "" {
		it.reason = b.use.Spread.explain(ref.Reason)
		return false
	}
	if ref.Kind == template.KindSSM && b.use.Spread != nil {
		it.reason = "each account and region has its own SSM parameters"
		return false
	}
	loc := trigger.Location{Scheme: trigger.SSM, Key: ref.Location}
	if ref.Kind != template.KindSSM {
		var err error
		if loc, it.relative, err = locate(ref.Location, it.parent.source.Location); err != nil {
			it.reason, _, _ = strings.Cut(err.Error(), "\n")
			return false
		}
	}
	if it.source = b.source(it, loc); it.relative {
		it.source.Headers = it.parent.source.Headers
	}
	switch {
	case b.replay != nil:
		return b.replay.wants(it)
	case b.running != nil && loc.Scheme != trigger.SSM && (it.relative || loc.Scheme != trigger.S3):
		// Whoever deployed the template must not get to name a local file or a host.
		it.reason, it.source = "it is not in S3", trigger.Source{}
	case b.spec.ignores(it):
		it.reason = "ignore names it"
	case it.relative && loc.Scheme != trigger.File && strings.HasPrefix(ref.ID, "Metadata/") && ref.Kind == template.KindCode:
		it.reason = "only publishing the application reads it"
	case it.relative:
		// It cannot be deployed at all unless it is packaged.
	case !b.spec.follows(ref.Kind):
		it.reason = "follow does not list " + ref.Kind
	case ref.AtRuntime:
		it.reason = "the service reads it afresh when it runs"
	case isCopy(loc) && (b.running == nil || !it.isTemplate()):
		// A source's copy may not be staged yet, and must not count as a change once it is.
		it.reason, it.way = "it is a copy named by its hash, which cannot change", asWritten
	case ref.Kind == template.KindCode && loc.Version != "":
		it.reason, it.way = "the template names a version, which cannot change", asWritten
	}
	return it.reason == ""
}

func (b *Bundle) readAll(ctx context.Context, items []*item) error {
	errs := make([]error, len(items))
	var group errgroup.Group
	group.SetLimit(readers)
	for i, it := range items {
		group.Go(func() error {
			if it.ref.Kind == template.KindSSM && b.replay == nil {
				errs[i] = b.readSSM(ctx, it)
			} else {
				// Whether it is tracked must not depend on which other stacks are in the pass.
				it.source.Unshared = it.source.Location.Scheme == trigger.S3 && !slices.Contains(b.use.Memory.Readable, keyOf(it.place()))
				errs[i] = b.read(ctx, it)
			}
			return nil
		})
	}
	_ = group.Wait() // the errors are in errs, in a stable order
	for i, it := range items {
		switch err := errs[i]; {
		case err == nil:
			b.readable = append(b.readable, keyOf(it.place()))
		case b.neverReadable(it.source, err) && (!it.relative || it.ref.Active == nil || !*it.ref.Active):
			it.reason = "it has never been readable: " + unreadable(err)
			it.lost = b.running != nil && errors.Is(err, trigger.ErrNotFound) && it.ref.Active != nil && *it.ref.Active
		default:
			return fmt.Errorf("%s in %s: %w", it.ref.LogicalID, it.parent.source.Location, err)
		}
	}
	return nil
}

// neverReadable tells an object that the stack may yet create from one that has gone.
func (b *Bundle) neverReadable(src trigger.Source, err error) bool {
	return isAbsent(err) && !slices.Contains(b.use.Memory.Readable, keyOf((&item{source: src}).place()))
}

func unreadable(err error) string {
	if errors.Is(err, trigger.ErrDenied) {
		return trigger.ErrDenied.Error()
	}
	return trigger.ErrNotFound.Error()
}

func (b *Bundle) readSSM(ctx context.Context, it *item) error {
	v, err := b.loader.Reader.Value(ctx, it.source)
	if err != nil {
		return err
	}
	if v.Secret {
		it.reason = "a SecureString is never followed"
		return nil
	}
	it.tracked, it.content = true, trigger.Content{SHA256: hashing.Bytes([]byte(v.Text)), Version: v.Version, Modified: v.Modified}
	return nil
}
