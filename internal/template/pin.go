package template

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Pin returns the body with the given references, by ID, naming their pins.
// Every other byte stays. References that share a text need the same pin.
func (t *Template) Pin(c Context, pins map[string]Pin) ([]byte, error) {
	if len(pins) == 0 {
		return t.body, nil
	}
	s, err := t.scan(c)
	if err != nil {
		return nil, err
	}
	p := pinner{written: map[string]*Node{}, versions: map[string]*versionedText{}}
	left := maps.Clone(pins)
	for _, site := range s.sites {
		if pin, ok := left[site.ID]; ok {
			delete(left, site.ID)
			if err := p.pin(site, t.fragment.local(site.place), pin); err != nil {
				return nil, fmt.Errorf("cannot pin %s: %w", site.ID, err)
			}
		}
	}
	if len(left) > 0 {
		return nil, fmt.Errorf("cannot pin %s: the template has no such reference", slices.Min(slices.Collect(maps.Keys(left))))
	}
	if edits := p.finish(); len(edits) > 0 {
		return t.Edit(edits)
	}
	return t.body, nil
}

type pinner struct {
	edits    []Edit
	written  map[string]*Node // by pathKey
	versions map[string]*versionedText
}

// versionedText gathers the versions that go into one string, by offset.
type versionedText struct {
	path []string
	text string
	at   map[int]string
}

var errSharedText = errors.New("it shares its text with a reference that has another pin")

func (p *pinner) pin(s *site, path []string, pin Pin) error {
	switch {
	case s.Location == "" || s.Fixed != "":
		return errors.New(cmp.Or(s.Reason, s.Fixed))
	case s.Dynamic:
		return p.version(s, path, pin.Version)
	case s.shape.text == httpsText && pin.URL != "":
		return p.set(path, scalar(pin.URL))
	case s.shape.text == httpsText || pin.Bucket == "" || pin.Key == "":
		return errors.New("the pin names no object")
	case pin.Version != "" && !s.Versioned:
		return errors.New("the property cannot name a version")
	case s.object != nil:
		return p.fields(s, path, pin)
	// SAM parses its string as a URL, so some keys need the map.
	case s.shape.key == "", s.shape.text == s3Text && pin.Version == "" && !strings.ContainsAny(pin.Key, "?#"):
		return p.set(path, scalar("s3://"+pin.Bucket+"/"+pin.Key))
	}
	return p.set(path, &Node{Kind: Map, Fields: s.shape.fields(pin)})
}

func scalar(text string) *Node { return &Node{Kind: Scalar, Text: text} }

func (s shape) fields(pin Pin) []Field {
	fields := []Field{{Key: s.bucket, Value: scalar(pin.Bucket)}, {Key: s.key, Value: scalar(pin.Key)}}
	if pin.Version != "" {
		fields = append(fields, Field{Key: s.version, Value: scalar(pin.Version)})
	}
	return fields
}

// fields edits only those that differ, and drops what described another object.
func (p *pinner) fields(s *site, path []string, pin Pin) error {
	var errs []error
	var stale []string
	for _, f := range s.shape.fields(pin) {
		if s.object[f.Key].text != f.Value.Text || s.Resolved {
			errs, stale = append(errs, p.set(append(slices.Clip(path), f.Key), f.Value)), etagFields
		}
	}
	if pin.Version == "" && s.object[s.shape.version].text != "" {
		stale = append([]string{s.shape.version}, etagFields...)
	}
	for _, name := range stale {
		if s.place.Get(name) != nil {
			errs = append(errs, p.set(append(slices.Clip(path), name), nil))
		}
	}
	return cmp.Or(errs...)
}

func (p *pinner) set(path []string, value *Node) error {
	key := pathKey(path)
	before, ok := p.written[key]
	if !ok {
		p.written[key], p.edits = value, append(p.edits, Edit{Path: path, Value: value})
	} else if (before == nil) != (value == nil) || value != nil && before.JSON() != value.JSON() {
		return errSharedText
	}
	return nil
}

func (p *pinner) version(s *site, path []string, version string) error {
	if version == "" || strings.Trim(version, "0123456789") != "" {
		return errors.New("the pin has no version number")
	}
	key := pathKey(path)
	if p.versions[key] == nil {
		p.versions[key] = &versionedText{path, s.text, map[int]string{}}
	}
	v := p.versions[key]
	if cmp.Or(v.at[s.offset], version) != version || v.text != s.text {
		return errSharedText
	}
	v.at[s.offset] = version
	return nil
}

func (p *pinner) finish() []Edit {
	for _, key := range slices.Sorted(maps.Keys(p.versions)) {
		v := p.versions[key]
		if p.replaces(v.path) {
			continue // it was part of a location, which now names its pin
		}
		for _, offset := range slices.Backward(slices.Sorted(maps.Keys(v.at))) {
			v.text = v.text[:offset] + ":" + v.at[offset] + v.text[offset:]
		}
		p.edits = append(p.edits, Edit{Path: v.path, Value: scalar(v.text)})
	}
	return p.edits
}

func (p *pinner) replaces(path []string) bool {
	for i := range path {
		if _, ok := p.written[pathKey(path[:i+1])]; ok {
			return true
		}
	}
	return false
}
