package daemon

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/restack/restack/internal/config"
	"github.com/restack/restack/reconcile"
)

// Source is a config that follows its files.
type Source struct {
	options config.Options
	current *config.Config
	tenure  *reconcile.Tenure
	// atLoad is how the files stood before they were last loaded, and lastChecked how they stood at the last check.
	atLoad, lastChecked stamps
	// loadFailed says that the last load failed.
	loadFailed bool
}

// stamps describes files by path. One that is missing has no entry.
type stamps map[string]stamp

type stamp struct {
	// target tells a swapped link, as in a Kubernetes volume, whose files may all have one time.
	target         string
	size, modified int64
	mode           os.FileMode
}

// Load reads the config for the first time.
func Load(options config.Options) (*Source, error) {
	s := &Source{options: options}
	if err := s.load(); err != nil {
		return nil, err
	}
	return s, nil
}

// State returns where the state is. No reload changes it.
func (s *Source) State() string { return s.current.State }

// load keeps the config that it has if the new one will not do.
func (s *Source) load() (err error) {
	defer func() { s.loadFailed = err != nil }()
	// Files are stamped before they are read, or an edit in between would be missed.
	// Those that a load brings to light therefore call for another.
	for range 3 {
		s.atLoad = s.stat()
		cfg, err := config.Load(s.options)
		if err != nil {
			return err
		}
		if s.current != nil && cfg.State != s.current.State {
			return fmt.Errorf("the state has moved from %s to %s\nRestart restack to use it", s.current.State, cfg.State)
		}
		if s.current, s.tenure = cfg, new(reconcile.Tenure); maps.Equal(s.atLoad, s.stat()) {
			break
		}
	}
	return nil
}

// changed reports a change once it has stood for two calls, so that a half-written file is not deployed.
func (s *Source) changed() bool {
	before := s.lastChecked
	s.lastChecked = s.stat()
	return !maps.Equal(s.lastChecked, s.atLoad) && maps.Equal(s.lastChecked, before)
}

// loadsAgain reports whether a refused config loads now. Its fault may have been
// in a file that the good one does not use, and that is therefore not watched.
func (s *Source) loadsAgain() bool {
	if !s.loadFailed || !maps.Equal(s.atLoad, s.stat()) {
		return false
	}
	trial := *s
	return trial.load() == nil
}

func (s *Source) stat() stamps {
	all := stamps{}
	if s.current != nil {
		for _, path := range s.current.Files {
			all.add(path)
		}
	}
	entries, _ := os.ReadDir(s.options.Path) // a single file has no listing
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".hcl") && name[0] != '.' {
			all.add(filepath.Join(s.options.Path, name))
		}
	}
	return all
}

func (all stamps) add(path string) {
	if info, err := os.Stat(path); err == nil {
		target, _ := filepath.EvalSymlinks(path) // if it has just gone, that is a change too
		all[path] = stamp{target, info.Size(), info.ModTime().UnixNano(), info.Mode()}
	}
}
