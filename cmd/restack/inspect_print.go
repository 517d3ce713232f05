package main

import (
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/trigger"
)

// shownLocation gives a URL its canonical form, which has no credentials.
func shownLocation(raw string) string {
	scheme, rest, isURL := strings.Cut(raw, "://")
	if !isURL {
		return raw
	}
	if location, err := trigger.Parse(raw, ""); err == nil && location.Scheme != trigger.File {
		return location.String()
	}
	rest, _, _ = strings.Cut(rest, "?")
	host, _, _ := strings.Cut(rest, "/")
	return scheme + "://" + rest[strings.LastIndex(host, "@")+1:]
}

func (in *inspection) print(out *report.Stream) {
	out.Line("SHA-256: " + in.SHA256)
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			out.Line(title + ":")
		}
		for _, line := range lines {
			out.Line("  " + report.Clean(line))
		}
	}
	var parameters, references, edges []string
	for _, p := range in.Parameters {
		parameters = append(parameters, p.String())
	}
	for _, r := range in.References {
		references = append(references, r.String())
	}
	for _, e := range in.Edges {
		edges = append(edges, e.From+" -> "+e.To)
	}
	section("Parameters", parameters)
	section("Capabilities", in.Capabilities)
	section("Exports", in.Exports)
	section("Imports", in.Imports)
	section("References", references)
	section("Edges", edges)
}

func (p inspectedParameter) String() string {
	line := p.Name
	if p.Required {
		line += " (required)"
	}
	if p.NoEcho {
		line += " (NoEcho)"
	}
	return line
}

func (r inspectedReference) String() string {
	line := strings.TrimSpace(r.Kind+" "+r.LogicalID) + ": " + aws.ToString(r.Location)
	if r.Reason != nil {
		line += "untracked, since " + *r.Reason
	}
	if r.Active == nil {
		return line + " (may be turned off)"
	} else if !*r.Active {
		return line + " (turned off)"
	}
	return line
}

type inspection struct {
	FormatVersion int                  `json:"format_version"`
	SHA256        string               `json:"sha256"`
	Parameters    []inspectedParameter `json:"parameters"`
	Capabilities  []string             `json:"capabilities"`
	Exports       []string             `json:"exports"`
	Imports       []string             `json:"imports"`
	References    []inspectedReference `json:"references"`
	Edges         []template.Edge      `json:"edges"`
}

type inspectedParameter struct {
	Name     string `json:"name"`
	Required bool   `json:"required"`
	NoEcho   bool   `json:"no_echo"`
}

type inspectedReference struct {
	LogicalID string  `json:"logical_id"`
	Kind      string  `json:"kind"`
	Active    *bool   `json:"active"`
	Location  *string `json:"location"`
	Reason    *string `json:"reason"`
}
