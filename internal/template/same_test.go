package template_test

import (
	"testing"

	"github.com/restack/restack/internal/template"
)

func TestLike(t *testing.T) {
	for _, c := range []struct {
		body, returned string
		want           template.Likeness
	}{
		{"A: {B: 1, C: !GetAtt D.E} # é", `{"A": {"C": {"Fn::GetAtt": ["D", "E"]}, "B": "1"}}`, template.Same},
		{"A: true", `A: "true"`, template.Same},
		{"Description: café", "Description: caf?", template.Same},
		{"A: caf?", "A: caf?", template.Same},
		{"A: café", "A: caf?", template.Alike},
		{"A: {é: 1}", `A: {"?": 1}`, template.Alike},
		{"A: café", "A: cafè", template.Differs},
		{"A: colou?r", "A: colour", template.Differs},
		{"A: café", "A: caf", template.Differs},
		{"A: yes", `A: "yes"`, template.Differs},
		{"A: 012", `A: "012"`, template.Differs},
		{"A: 3.10", `A: "3.10"`, template.Differs},
		{"A: [1, 2]", "A: [2, 1]", template.Differs},
		{"A: 1", "B: 1", template.Differs},
		{"Fn::GetAtt: A.B", "B: 1", template.Differs},
		{"A: 1", "{A: 1, B: 1}", template.Differs},
		{"A: 1", "", template.Differs},
	} {
		if got := template.Like([]byte(c.body), []byte(c.returned)); got != c.want {
			t.Errorf("%s and %s: got %d, want %d", c.body, c.returned, got, c.want)
		}
	}
}
