package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// wholeDirectory is the name of a config that is a directory. Its own name would change when a checkout moves.
const wholeDirectory = "*.hcl"

// home is where a config is kept.
type home struct {
	store.Owner
	// stateDir is empty unless the state is local.
	stateDir string
	// crowded says that another config lies beside it.
	crowded bool
}

func findHome(opts Options, dir, state string) home {
	h := home{Owner: store.Owner{Name: defaultPath}}
	if info, err := os.Stat(opts.Path); err == nil && info.IsDir() {
		h.Name = wholeDirectory
	} else if err == nil {
		h.Name = filepath.Base(opts.Path)
	}
	dir = resolved(dir)
	h.Dir, h.InRepo, h.crowded = filepath.ToSlash(dir), inRepo(dir), h.Name != wholeDirectory && hasOtherConfig(dir, h.Name)
	if strings.HasPrefix(state, "s3://") {
		h.Host, _ = os.Hostname() // without one, every host is the same
		return h
	}
	h.stateDir = resolved(filepath.Dir(state))
	if relative, err := filepath.Rel(h.stateDir, dir); err == nil {
		h.Dir = filepath.ToSlash(relative)
	}
	return h
}

// resolved follows links as far as the path exists.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolved(parent), filepath.Base(path))
	}
	return path
}

func inRepo(dir string) string {
	for top := dir; ; top = filepath.Dir(top) {
		if _, err := os.Stat(filepath.Join(top, ".git")); err == nil {
			relative, _ := filepath.Rel(top, dir) // top is above dir
			return filepath.ToSlash(relative)
		}
		if top == filepath.Dir(top) {
			return ""
		}
	}
}

var declaresResource = regexp.MustCompile(`(?m)^\W*(stack|stack_set|custom_resource)\s+"?[\w-]+"?\s*\{`)

func hasOtherConfig(dir, own string) bool {
	entries, _ := os.ReadDir(dir) // what cannot be listed shows no other
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		if entry.Name() == own || filepath.Ext(entry.Name()) != ".hcl" {
			return false
		}
		data, _ := readFile(filepath.Join(dir, entry.Name()))
		return declaresResource.Match(data)
	})
}

// identify implements [reconcile.Scope.Identify]. A config that is found in a new place is the one
// of the same name that has gone from its old place. Where a state is shared through S3, it must also declare one of its records.
func (h home) identify(declared map[store.Owner]int) reconcile.Identity {
	id := reconcile.Identity{Is: h.Owner}
	_, known := declared[h.Owner]
	var candidates []store.Owner
	for other, shared := range declared {
		if other != h.Owner && h.mayBe(other) && (shared > 0 || !known && h.stateDir != "" || h.isAt(other)) {
			candidates = append(candidates, other)
		}
	}
	slices.SortFunc(candidates, func(a, b store.Owner) int { return declared[b] - declared[a] })
	switch {
	case len(candidates) == 0, len(candidates) > 1 && declared[candidates[0]] == declared[candidates[1]]:
	case candidates[0].Host == h.Host:
		id.Was = candidates[0]
	case declared[candidates[0]] > declared[h.Owner]:
		// Runners come and go, and each would rewrite every record.
		id.Is, id.Was = candidates[0], h.Owner
	}
	id.Alone = !h.crowded
	for other := range declared {
		id.Alone = id.Alone && (other == id.Is || other == id.Was)
	}
	return id
}

func (h home) isAt(other store.Owner) bool { return other.Dir == h.Dir && other.Host == h.Host }

func (h home) mayBe(other store.Owner) bool {
	switch {
	case other.Name != h.Name:
		return false
	case h.isAt(other):
		return true
	case other.InRepo != "" && h.InRepo != "" && other.InRepo != h.InRepo:
		return false
	case other.Host != h.Host:
		return true
	}
	dir := filepath.FromSlash(other.Dir)
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(h.stateDir, dir)
	}
	entries, _ := os.ReadDir(dir) // what cannot be listed has gone
	return !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return entry.Name() == other.Name || other.Name == wholeDirectory && filepath.Ext(entry.Name()) == ".hcl"
	})
}
