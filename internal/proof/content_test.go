package proof

import (
	"strconv"
	"strings"

	"github.com/restack/restack/store"
)

// location is a place where content is published.
type location int

const (
	app location = iota
	lib
	locations
)

func (l location) String() string { return [...]string{"app", "lib"}[l] }
func (l location) url() string    { return [...]string{"s3://b/app", "s3://b/lib"}[l] }

// content numbers the bytes that have been published, from 1.
type content int

func (c content) String() string { return "v" + strconv.Itoa(int(c)) }

// hash stands in for a SHA-256. It is short, since most of a history's time goes on JSON.
func (c content) hash() string {
	digits := strconv.Itoa(int(c))
	return strings.Repeat("0", 12-len(digits)) + digits
}

func parseContent(hash string) content {
	n, _ := strconv.Atoi(hash) // anything else is no content, which no rule accepts
	return content(n)
}

func (l location) describe(c content) store.Content {
	return store.Content{Name: l.String(), Kind: "object", Location: l.url(), SHA256: c.hash(), Tracked: true}
}

// traits say what deploying some content does.
type traits struct {
	// breaks names the block in which it always fails.
	breaks string
	// replaces says that it replaces something that keeps data.
	replaces bool
}

type upload struct {
	content content
	tick    int
}

// origin is all that has been published.
type origin struct {
	uploads [locations][]upload
	traits  map[content]traits
	newest  content
}

func (o *origin) current(loc location) content { return o.uploads[loc][len(o.uploads[loc])-1].content }

// offeredSince reports whether c has been at loc at any time since tick.
func (o *origin) offeredSince(loc location, c content, tick int) bool {
	uploads := o.uploads[loc]
	for i, u := range uploads {
		if u.content == c && (i == len(uploads)-1 || uploads[i+1].tick >= tick) {
			return true
		}
	}
	return false
}

func (w *world) publish(loc location, t traits) {
	w.origin.newest++
	w.origin.traits[w.origin.newest] = t
	note := ""
	if t.breaks != "" {
		note = ", which fails in " + t.breaks
	}
	if t.replaces {
		note += ", which replaces data"
	}
	w.upload(loc, w.origin.newest, note)
}

func (w *world) upload(loc location, c content, note string) {
	w.origin.uploads[loc] = append(w.origin.uploads[loc], upload{c, w.tick})
	w.lastChange = w.tick
	w.say(loc.String(), "is now", c.String()+note)
}

// revision is all that a stack is made from.
type revision struct {
	// content is zero where the stack follows nothing.
	content [locations]content
	// setting comes from the config, and output from a dependency.
	setting, output string
}

const (
	settingInput = "setting"
	outputInput  = "output"
)

func (r revision) String() string {
	text := r.contentText()
	if r.setting != "" {
		text += " setting=" + r.setting
	}
	if r.output != "" {
		text += " output=" + r.output
	}
	return text
}

func (r revision) contentText() string {
	var parts []string
	for _, c := range r.content {
		if c != 0 {
			parts = append(parts, c.String())
		}
	}
	return strings.Join(parts, "+")
}

func parseRevision(stored *store.Revision) (r revision) {
	for _, in := range stored.Inputs {
		switch in.Name {
		case app.String():
			r.content[app] = parseContent(in.Value)
		case lib.String():
			r.content[lib] = parseContent(in.Value)
		case settingInput:
			r.setting = in.Value
		case outputInput:
			r.output = in.Value
		}
	}
	return r
}

// breaks reports whether rev always fails on r.
func (w *world) breaks(r *resource, rev revision) bool {
	for _, c := range rev.content {
		if w.origin.traits[c].breaks == r.name {
			return true
		}
	}
	return false
}

// replaces reports whether an update from one revision to another loses data.
func (w *world) replaces(from, to revision) bool {
	for loc, c := range to.content {
		if from != (revision{}) && c != from.content[loc] && w.origin.traits[c].replaces {
			return true
		}
	}
	return false
}
