// Package secret keeps secrets out of text that people see.
package secret

import (
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Masked stands in for a secret.
const Masked = "(secret)"

// A secret shorter than this is matched only as a word of its own, or "1"
// would garble every message.
const short = 6

// Mask replaces each of the secrets in text, also where JSON or a URL has escaped it.
func Mask(text string, secrets []string) string {
	if text == "" || len(secrets) == 0 {
		return text
	}
	forms := spellings(secrets)
	var out strings.Builder
	for i := 0; i < len(text); {
		at := slices.IndexFunc(forms, func(form string) bool { return standsAt(text, i, form) })
		if at < 0 {
			out.WriteByte(text[i])
			i++
			continue
		}
		out.WriteString(Masked)
		i += len(forms[at])
	}
	return out.String()
}

// In reports whether text holds one of the secrets.
func In(text string, secrets []string) bool { return Mask(text, secrets) != text }

// Error masks the text of err, and keeps its chain.
func Error(err error, secrets []string) error {
	if err == nil || !In(err.Error(), secrets) {
		return err
	}
	return maskedError{Mask(err.Error(), secrets), err}
}

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// spellings lists the longest first, so that a secret within another leaves nothing over.
func spellings(secrets []string) []string {
	var forms []string
	for _, s := range secrets {
		trimmed := strings.TrimSpace(s)
		if trimmed == "" {
			continue
		}
		quoted, _ := json.Marshal(s) // a string always encodes
		forms = append(forms, s, trimmed, string(quoted[1:len(quoted)-1]), url.QueryEscape(s), url.PathEscape(s))
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(forms)
}

func standsAt(text string, i int, form string) bool {
	if !strings.HasPrefix(text[i:], form) {
		return false
	}
	if len(form) >= short {
		return true
	}
	before, _ := utf8.DecodeLastRuneInString(text[:i])
	after, _ := utf8.DecodeRuneInString(text[i+len(form):])
	return !inWord(before) && !inWord(after)
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
