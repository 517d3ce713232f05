package config

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/restack/restack/internal/paramfile"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/internal/text"
	"github.com/restack/restack/reconcile"
)

// AWS's limits.
const (
	maxParameterBytes = 4096
	maxTags           = 50
	maxTagKey         = 128
	maxTagValue       = 256
	maxPolicyBytes    = 16384
)

func setParameters(d *decoder, v value, s *stack.Spec) {
	for _, e := range d.entries(v) {
		d.setParameter(e.value, s, e.key, d.joined(e.value))
	}
}

func (d *decoder) setParameter(v value, s *stack.Spec, name string, t reconcile.Text) {
	if len(t.Value) > maxParameterBytes {
		d.refuse(v, fmt.Sprintf("is longer than the %d bytes that AWS allows", maxParameterBytes), "Put the value in S3 or SSM, and pass its location.")
	}
	put(&s.Parameters, name, t)
	s.Keep = slices.DeleteFunc(s.Keep, func(kept string) bool { return kept == name })
}

func setTags(d *decoder, v value, s *stack.Spec) {
	for _, e := range d.entries(v) {
		d.setTag(e.value, s, e.key, d.text(e.value))
	}
}

func (d *decoder) setTag(v value, s *stack.Spec, key string, t reconcile.Text) {
	switch {
	case key == "" || utf8.RuneCountInString(key) > maxTagKey:
		d.refuse(v, fmt.Sprintf("must have a key of 1 to %d characters", maxTagKey), "")
	case strings.HasPrefix(strings.ToLower(key), "aws:"):
		d.refuse(v, `starts with "aws:", which AWS keeps for itself`, "Choose another key.")
	case utf8.RuneCountInString(t.Value) > maxTagValue:
		d.refuse(v, fmt.Sprintf("is longer than the %d characters that AWS allows", maxTagValue), "")
	}
	put(&s.Tags, key, t)
}

var urlScheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+]+://`)

// file reads the file that v names. It is false if there is nothing to use yet.
func (d *decoder) file(v value) (name string, data []byte, ok bool) {
	if name, ok = d.plain(v); !ok {
		return "", nil, false
	}
	if name == "" {
		return "", nil, false
	}
	if urlScheme.MatchString(name) {
		d.refuse(v, "must be a local file, not a URL", "Download it first.")
		return "", nil, false
	}
	path := absolute(d.instance.module.dir, name)
	d.locations = append(d.locations, path)
	if !d.readFiles {
		return "", nil, false
	}
	data, err := readFile(path)
	if err != nil {
		d.refuse(v, "cannot be read", err.Error())
	}
	return name, data, err == nil
}

func setParameterFiles(d *decoder, v value, s *stack.Spec) {
	for _, item := range d.list(v) {
		if name, _ := item.scalar(); name != "" {
			d.parameterFiles = append(d.parameterFiles, absolute(d.instance.module.dir, name))
		}
		name, data, ok := d.file(item)
		if !ok {
			continue
		}
		file, err := paramfile.Parse(name, data)
		if err != nil {
			d.refuse(item, "is not a valid parameter file", err.Error())
			continue
		}
		d.applyFile(item, name, file, s)
	}
}

func (d *decoder) applyFile(v value, name string, file *paramfile.File, s *stack.Spec) {
	for _, key := range file.UsePrevious {
		delete(s.Parameters, key)
		s.Keep = sortedSet(append(s.Keep, key))
	}
	for key, given := range file.Parameters {
		v.name = fmt.Sprintf("parameter %s (%s:%d)", key, name, file.Lines[key])
		d.setParameter(v, s, key, reconcile.Text{Value: given})
	}
	for key, given := range file.Tags {
		v.name = fmt.Sprintf("tag %s (%s)", key, name)
		d.setTag(v, s, key, reconcile.Text{Value: given})
	}
	if file.StackPolicy != "" {
		v.name = "the StackPolicy of " + name
		s.Policy = d.stackPolicy(v, reconcile.Text{Value: file.StackPolicy})
	}
}

func setPolicy(d *decoder, v value, s *stack.Spec) {
	written, isScalar := v.scalar()
	if !isScalar || written == "" || strings.HasPrefix(strings.TrimSpace(written), "{") {
		s.Policy = d.stackPolicy(v, d.canonical(v))
		return
	}
	if _, data, ok := d.file(v); ok {
		data, err := text.Decode(data)
		if err != nil || len(data) == 0 {
			d.refuse(v, "names a file that is empty, or is not UTF-8 text", "")
		}
		s.Policy = d.stackPolicy(v, reconcile.Text{Value: string(data)})
	}
}

// stackPolicy respells the JSON, so that layout and the order of keys are never a change.
func (d *decoder) stackPolicy(v value, t reconcile.Text) reconcile.Text {
	if t.Unknown || t.Value == "" {
		return t
	}
	var document map[string]any
	in := json.NewDecoder(strings.NewReader(t.Value))
	in.UseNumber()
	if !json.Valid([]byte(t.Value)) || in.Decode(&document) != nil || document["Statement"] == nil {
		d.refuse(v, "must be a JSON object with a Statement", `Give JSON text, an object such as { Statement = [...] }, or the path of a JSON file.`)
		return t
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(document) // it came from JSON
	if t.Value = strings.TrimSpace(out.String()); len(t.Value) > maxPolicyBytes {
		d.refuse(v, fmt.Sprintf("is longer than the %d bytes that AWS allows", maxPolicyBytes), "")
	}
	return d.noted(t)
}
