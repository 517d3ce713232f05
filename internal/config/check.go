package config

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/restack/restack/internal/hashing"
	"github.com/restack/restack/internal/hook"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

const defaultCheckTimeout = 5 * time.Minute

// check has no Args if there is none. An empty list is how a block opts out of a default.
func (d *decoder) check(v value) hook.Command {
	in := d.instance
	c := hook.Command{Dir: in.module.dir, Timeout: defaultCheckTimeout, Secrets: in.module.secrets}
	if !v.isNull() && !v.failed() && v.late == nil && !v.isList() {
		d.refuse(v, "must be a list of a program and its arguments", `No shell reads it. Write it as ["./policy-check", "--strict"].`)
		return c
	}
	for _, item := range d.fixedList(v) {
		arg, _ := d.fixed(item)
		c.Args = append(c.Args, arg)
	}
	if len(c.Args) > 0 && c.Args[0] == "" && d.problems == nil {
		d.refuse(v, "names no program", "")
	}
	if limits := in.argument("timeouts"); limits.isMap() {
		for _, e := range d.entries(limits) {
			if e.key == "check" {
				text, _ := d.fixed(e.value)
				limit, _ := time.ParseDuration(text) // timeouts reports a bad one
				c.Timeout = cmp.Or(limit, c.Timeout)
			}
		}
	}
	return c
}

func checkOf(c hook.Command) *reconcile.Check {
	if len(c.Args) == 0 {
		return nil
	}
	return &reconcile.Check{
		Name: hashing.Fields(append(slices.Clone(c.Args), c.Timeout.String())...)[:16],
		Run:  func(ctx context.Context, p reconcile.Proposal) ([]string, error) { return runCheck(ctx, c, p) },
	}
}

// checkInput is what a check reads. A path is null where there is no such template.
type checkInput struct {
	FormatVersion int                        `json:"format_version"`
	Address       string                     `json:"address"`
	Name          string                     `json:"name"`
	Account       string                     `json:"account"`
	Region        string                     `json:"region"`
	Action        store.Action               `json:"action"`
	Digest        string                     `json:"digest"`
	Reasons       []store.Reason             `json:"reasons"`
	Outputs       map[string]json.RawMessage `json:"outputs"`
	OldTemplate   *string                    `json:"old_template"`
	NewTemplate   *string                    `json:"new_template"`
	Nested        []nestedInput              `json:"nested"`
}

type nestedInput struct {
	Location    string  `json:"location"`
	OldTemplate *string `json:"old_template"`
	NewTemplate *string `json:"new_template"`
}

func runCheck(ctx context.Context, c hook.Command, p reconcile.Proposal) ([]string, error) {
	dir, err := os.MkdirTemp("", "restack-check-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	in := checkInput{
		FormatVersion: 1, Address: p.Address, Name: p.Key.Name, Account: p.Key.Account, Region: p.Key.Region,
		Action: p.Action, Digest: p.Digest, Reasons: append([]store.Reason{}, p.Reasons...), Outputs: map[string]json.RawMessage{}, Nested: []nestedInput{},
	}
	for name, v := range p.Outputs {
		in.Outputs[name] = v.JSON
	}
	if err := in.addTemplates(ctx, dir, p); err != nil {
		return nil, fmt.Errorf("write its templates: %w", err)
	}
	stdin, err := json.Marshal(in)
	if err != nil {
		return nil, err
	}
	c.Secrets = slices.Concat(c.Secrets, p.Secrets)
	return c.Run(ctx, stdin)
}

func (in *checkInput) addTemplates(ctx context.Context, dir string, p reconcile.Proposal) (err error) {
	for _, c := range p.New {
		if !c.Tracked || c.Depth > 0 && c.Kind != template.KindNested && c.Kind != template.KindInclude {
			continue
		}
		pair := nestedInput{Location: c.Location}
		if pair.NewTemplate, err = writeBlob(ctx, dir, p.Blobs, c.SHA256); err != nil {
			return err
		}
		if i := slices.IndexFunc(p.Old, func(old store.Content) bool { return old.Name == c.Name && old.Tracked }); i >= 0 {
			if pair.OldTemplate, err = writeBlob(ctx, dir, p.Blobs, p.Old[i].SHA256); err != nil && !errors.Is(err, store.ErrNoBlob) {
				return err
			}
		}
		if c.Depth == 0 {
			in.OldTemplate, in.NewTemplate = pair.OldTemplate, pair.NewTemplate
		} else {
			in.Nested = append(in.Nested, pair)
		}
	}
	return nil
}

// writeBlob names the file .yaml, which JSON is too.
func writeBlob(ctx context.Context, dir string, blobs *store.Store, sum string) (*string, error) {
	body, err := blobs.Blob(ctx, sum)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, sum[:16]+".yaml")
	return &path, os.WriteFile(path, body, 0o600)
}
