// Package importer writes a config for stacks and stack sets that exist
// already. It only reads from AWS. Start with [Import].
package importer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/restack/restack/internal/awsclient"
)

// The types of block.
const (
	stackKind = "stack"
	setKind   = "stack_set"
)

// readers bounds the stacks that are read at once.
const readers = 8

// Options say what to import, and where to.
type Options struct {
	Globs []string
	// Dir is where templates are saved, and where the config's paths start.
	Dir string
	// Config is the file or directory whose labels are taken. It need not exist.
	Config string
	// ArtifactBucket, if set, goes in each block.
	ArtifactBucket string
}

// Result is a config, and what there is to say about it.
type Result struct {
	Config   string    `json:"config"`
	Imported []Entry   `json:"imported"`
	Skipped  []Skipped `json:"skipped"`
	Warnings []string  `json:"warnings"`
}

// Entry is one block of the config.
type Entry struct {
	Address  string `json:"address"`
	Name     string `json:"name"`
	Template string `json:"template"`
}

// Skipped is something that matches, and has no block.
type Skipped struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// found is a stack or a set that matches. Reading it fills in the rest.
type found struct {
	kind, name string
	// id is a stack's, if it was listed. callAs is a set's.
	id, callAs string
	// skip says why it gets no block, and err why it could not be read.
	skip string
	err  error

	body []byte
	// arguments follow those that every block has.
	arguments []argument
	// comment goes above its block, and disabled makes a comment of the block itself.
	comment  string
	disabled bool
	warnings []string
}

func (f *found) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

type importer struct {
	Options
	session *awsclient.Session
	result  Result
}

// Import reads what matches, and saves its templates. The result counts even
// with an error, since one stack that cannot be read does not stop the others.
func Import(ctx context.Context, session *awsclient.Session, opts Options) (Result, error) {
	im := &importer{opts, session, Result{Imported: []Entry{}, Skipped: []Skipped{}, Warnings: []string{}}}
	all, err := im.find(ctx)
	if err == nil {
		err = im.read(ctx, all)
	}
	if err == nil {
		err = im.write(all)
	}
	return im.result, err
}

func (im *importer) read(ctx context.Context, all []*found) error {
	var group errgroup.Group
	group.SetLimit(readers)
	for _, f := range all {
		read := im.readStack
		if f.kind == setKind {
			read = im.readSet
		}
		group.Go(func() error {
			if f.skip == "" {
				f.err = read(ctx, f)
			}
			return ctx.Err()
		})
	}
	return group.Wait()
}

func (im *importer) write(all []*found) error {
	root, err := os.OpenRoot(im.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // each file has been closed already
	w := writer{im, files{root, map[string]bool{}}, declaredIn(im.Config)}
	var blocks []string
	var errs []error
	for _, f := range all {
		switch {
		case f.err != nil:
			errs = append(errs, fmt.Errorf("%s %s: %w", f.kind, f.name, f.err))
		case f.skip != "":
			im.result.Skipped = append(im.result.Skipped, Skipped{f.name, f.skip})
		default:
			block, err := w.block(f)
			if err != nil {
				return err
			}
			blocks = append(blocks, block)
		}
	}
	if im.result.Config = strings.Join(blocks, "\n"); len(blocks)+len(errs) == 0 {
		return errors.New("all that matches was skipped\nName a stack that is live, and is neither nested nor an instance of a stack set")
	}
	return errors.Join(errs...)
}

// some keeps a list short enough to read.
func some(names []string) string {
	const most = 10
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// SkippedByReason words what was skipped, in a line for each reason.
func (r Result) SkippedByReason() (lines []string) {
	var reasons []string
	names := map[string][]string{}
	for _, s := range r.Skipped {
		if names[s.Reason] == nil {
			reasons = append(reasons, s.Reason)
		}
		names[s.Reason] = append(names[s.Reason], s.Name)
	}
	for _, reason := range reasons {
		lines = append(lines, fmt.Sprintf("skipped %s: %s", some(names[reason]), reason))
	}
	return lines
}
