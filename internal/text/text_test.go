package text_test

import (
	"strings"
	"testing"

	"github.com/restack/restack/internal/text"
)

func TestDecode(t *testing.T) {
	for name, tc := range map[string]struct{ in, want, err string }{
		"empty":              {},
		"UTF-8":              {in: "é\r\n", want: "é\r\n"},
		"UTF-8 mark":         {in: "\ufeffé", want: "é"},
		"UTF-16LE":           {in: "\xff\xfea\x00\xe9\x00", want: "aé"},
		"UTF-16BE":           {in: "\xfe\xff\x00a\x00\xe9", want: "aé"},
		"Latin-1":            {in: "a\ncaf\xe9", err: "line 2 is not valid UTF-8"},
		"Latin-1 after mark": {in: "\ufeffcaf\xe9", err: "line 1 is not valid UTF-8"},
		"unmarked UTF-16":    {in: "a\x00b\x00", err: "UTF-16 without"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := text.Decode([]byte(tc.in))
			if string(got) != tc.want || (err != nil) != (tc.err != "") || err != nil && !strings.Contains(err.Error(), tc.err) {
				t.Errorf("got %q, %v; want %q, %q", got, err, tc.want, tc.err)
			}
		})
	}
}

func TestSuggest(t *testing.T) {
	known := []string{"tags", "name", "DdApiKey", "Key2", "Key1", "a"}
	for name, want := range map[string]string{
		"nmae": "name", "DDAPIKEY": "DdApiKey", "Key": "Key1", "A": "a", "b": "", "region": "", "": "",
	} {
		if got := text.Suggest(name, known); got != want {
			t.Errorf("Suggest(%q) = %q, want %q", name, got, want)
		}
	}
}
