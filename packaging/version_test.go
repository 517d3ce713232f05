package packaging

import (
	"os/exec"
	"strings"
	"testing"
)

func TestVersionsSuitPackages(t *testing.T) {
	for given, want := range map[string]string{
		"v1.2.0":                   "1.2.0",
		"v1.2.0-dirty":             "1.2.0+dirty",
		"1.2.0-rc.1":               "1.2.0~rc.1",
		"v1.2.0-3-gabc1234":        "1.2.0+3.gabc1234",
		"v1.2.0-rc.1-3-gabc1234":   "1.2.0~rc.1+3.gabc1234",
		"0.0.0-120-gabc1234-dirty": "0.0.0+120.gabc1234.dirty",
		"abc1234":                  "",
		"1.2.0 beta":               "",
	} {
		out, err := exec.CommandContext(t.Context(), "./version", given).Output()
		if got := strings.TrimSpace(string(out)); got != want || (err != nil) != (want == "") {
			t.Errorf("version %q = %q, %v; want %q", given, got, err, want)
		}
	}
}
