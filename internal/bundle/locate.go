package bundle

import (
	"errors"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

var errNotS3 = errors.New("a remote template may name only objects in S3, and paths beside itself")

// locate reads a location that is written in the template at base. A remote
// template can name neither a local file nor a host other than its own or S3.
func locate(written string, base trigger.Location) (loc trigger.Location, relative bool, err error) {
	relative = !strings.Contains(written, "://")
	switch {
	case base.Scheme == trigger.File:
		loc, err = trigger.Parse(written, filepath.Dir(base.Path))
	case !relative:
		if loc, err = trigger.Parse(written, "/"); err == nil && loc.Scheme != trigger.S3 {
			return trigger.Location{}, false, errNotS3
		}
	case strings.HasPrefix(written, "//"):
		err = errNotS3
	default:
		loc, err = beside(base, written)
	}
	return loc, relative, err
}

func beside(base trigger.Location, written string) (trigger.Location, error) {
	resolve := func(from string) string {
		if path.IsAbs(written) {
			return path.Clean(written)
		}
		return path.Join("/", path.Dir(from), written)
	}
	if base.Scheme == trigger.S3 {
		base.Key, base.Version = strings.TrimPrefix(resolve(base.Key), "/"), ""
		return base, nil
	}
	u, err := url.Parse(base.URL)
	if err != nil {
		return trigger.Location{}, errNotS3
	}
	// Only the path is set, so no text in the template can move the host.
	u.Path, u.RawPath, u.RawQuery, u.Fragment = resolve(u.Path), "", "", ""
	return trigger.Parse(u.String(), "/")
}

func (s Spec) follows(kind string) bool {
	if s.Follow == nil {
		return slices.Contains([]string{template.KindNested, template.KindInclude, template.KindCode}, kind)
	}
	return slices.Contains(s.Follow, kind)
}

// ignores matches each spelling of a location. In a glob, * also crosses slashes.
func (s Spec) ignores(it *item) bool {
	spellings := []string{it.ref.Location, it.place()}
	if rel, err := filepath.Rel(s.IgnoreFrom, it.source.Location.Path); err == nil && it.source.Location.Scheme == trigger.File {
		spellings = append(spellings, rel)
	}
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return slices.ContainsFunc(s.Ignore, func(glob string) bool {
		globs := []string{glob}
		if loc, err := trigger.Parse(glob, "/"); err == nil && loc.Scheme == trigger.S3 {
			globs = append(globs, loc.String())
		}
		return slices.ContainsFunc(globs, func(glob string) bool {
			pattern, err := regexp.Compile("^" + wildcards.Replace(regexp.QuoteMeta(glob)) + "$")
			return err == nil && slices.ContainsFunc(spellings, pattern.MatchString)
		})
	})
}
