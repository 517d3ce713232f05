// Package text holds what every reader of hand-written input needs: decoding
// bytes, and guessing the name that a misspelling meant.
package text

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode turns UTF-8, or UTF-16 with a byte-order mark, into UTF-8 without a
// mark. Other encodings are an error, which never quotes the input.
func Decode(b []byte) ([]byte, error) {
	// With Nop as the fallback, invalid UTF-8 survives to be reported.
	out, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), b)
	if err != nil {
		return nil, fmt.Errorf("decode text: %w\nSave the file as UTF-8", err)
	}
	n := 0
	for line := range bytes.Lines(out) {
		n++
		if bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d has a NUL byte: this is binary, or UTF-16 without a byte-order mark\nSave the file as UTF-8 text", n)
		}
		if !utf8.Valid(line) {
			return nil, fmt.Errorf("line %d is not valid UTF-8; it may be Windows-1252 or Latin-1\nSave the file as UTF-8", n)
		}
	}
	return out, nil
}

// Suggest returns the known name closest to name, ignoring case, or "" when
// none is close. Ties go to the first in sort order, so known may be unordered.
func Suggest(name string, known []string) string {
	name = strings.ToLower(name)
	length := utf8.RuneCountInString(name)
	best, least := "", min(max(2, length/3), length-1)+1
	for _, k := range known {
		d := levenshtein.Distance(name, strings.ToLower(k), nil)
		if d < least || d == least && k < best {
			best, least = k, d
		}
	}
	return best
}
