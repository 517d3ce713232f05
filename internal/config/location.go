package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/restack/restack/internal/secret"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

func locationText(l trigger.Location) string {
	if l.Scheme == trigger.File {
		return l.Path
	}
	return l.String()
}

// location allows a secret only in the parts of a URL that are never printed.
func (d *decoder) location(v value) (reconcile.Text, trigger.Location) {
	t := d.text(v)
	if t.Unknown {
		return t, trigger.Location{}
	}
	l, err := trigger.Parse(t.Value, d.instance.module.dir)
	switch {
	case t.Secret && (err != nil || l.Scheme != trigger.HTTP || showsSecret(l, v)):
		d.refuse(v, "may hold a secret only in the query or the password of an https:// URL", "The rest is printed and stored. Send the secret in headers.")
	case err != nil:
		d.refuse(v, "is not a usable location", err.Error())
	default:
		d.locations = append(d.locations, locationText(l))
		return t, l
	}
	return t, trigger.Location{}
}

func showsSecret(l trigger.Location, v value) bool {
	printed, _, _ := strings.Cut(l.URL, "?")
	if _, afterPassword, ok := strings.Cut(printed, "@"); ok && !strings.Contains(l.String(), "@") {
		printed = afterPassword
	}
	return secret.In(printed, v.secretTexts()) || secret.In(l.String(), v.secretTexts())
}

var headerName = regexp.MustCompile("^[\\w!#$%&'*+.^`|~-]+$")

// headers adds to into, where names that differ only in case are the same.
func (d *decoder) headers(v value, into map[string]string) map[string]string {
	for _, e := range d.entries(v) {
		t := d.text(e.value)
		if !headerName.MatchString(e.key) || strings.ContainsAny(t.Value, "\r\n\x00") {
			d.refuse(e.value, "is not a valid HTTP header", "A name has no spaces or colon, and a value no line break: trimspace() removes a file's last one.")
		}
		if into == nil {
			into = map[string]string{}
		}
		maps.DeleteFunc(into, func(name, _ string) bool { return strings.EqualFold(name, e.key) })
		into[e.key] = t.Value
	}
	return into
}

// Concerns reports whether any of the changed objects and prefixes is, holds or lies in what a node uses at location.
func Concerns(changed []trigger.Location, location string) bool {
	// A record masks a secret even in a location, which may then be any that starts alike.
	if start, _, masked := strings.Cut(location, secret.Masked); masked {
		return slices.ContainsFunc(changed, func(l trigger.Location) bool {
			return strings.HasPrefix(locationText(l), start) || strings.HasPrefix(start, locationText(l))
		})
	}
	used, err := trigger.Parse(location, ".")
	return err == nil && slices.ContainsFunc(changed, func(l trigger.Location) bool { return l.Covers(used) || used.Covers(l) })
}
