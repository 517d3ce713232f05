package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/paramfile"
	"github.com/restack/restack/internal/report"
	"github.com/restack/restack/internal/template"
	"github.com/restack/restack/internal/text"
	"github.com/restack/restack/trigger"
)

type inspectCommand struct {
	Template       string   `arg:"" help:"A path, an https:// URL or an S3 URL."`
	Parameter      []string `short:"p" sep:"none" placeholder:"K=V" help:"Set a parameter. Repeatable."`
	ParametersFile string   `placeholder:"FILE" help:"Read parameters from a JSON, YAML or Key=Value file."`
	Account        string   `placeholder:"ID" help:"The value of AWS::AccountId."`
	Name           string   `help:"The value of AWS::StackName."`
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

func (c *inspectCommand) Run(ctx context.Context, a *app) error {
	values, err := c.parameters()
	if err != nil {
		return err
	}
	body, hash, err := c.read(ctx, a)
	if err != nil {
		return err
	}
	in := template.Context{Parameters: values, Region: a.Region, Account: c.Account, StackName: c.Name, HideNoEcho: true}
	if a.Region != "" {
		in.Partition, in.URLSuffix = awsclient.Partition(a.Region)
	}
	found, err := inspect(body, in)
	if err != nil {
		return fmt.Errorf("template %s: %w", shownLocation(c.Template), err)
	}
	found.SHA256 = hash
	if a.JSON {
		return report.JSON(a.out, found)
	}
	found.print(a.out)
	return nil
}

func (c *inspectCommand) parameters() (map[string]template.Value, error) {
	values := map[string]template.Value{}
	if c.ParametersFile != "" {
		data, err := os.ReadFile(c.ParametersFile)
		if err != nil {
			return nil, fmt.Errorf("--parameters-file: %w", err)
		}
		file, err := paramfile.Parse(c.ParametersFile, data)
		if err != nil {
			return nil, err
		}
		for name, value := range file.Parameters {
			values[name] = template.Value{Text: value}
		}
		for _, name := range file.UsePrevious {
			values[name] = template.Value{Unknown: "parameter " + name + " keeps its deployed value"}
		}
	}
	for i, pair := range c.Parameter {
		name, value, ok := strings.Cut(pair, "=")
		if !ok || name == "" {
			// The text is not quoted: it may be the second half of a secret.
			return nil, fmt.Errorf("--parameter: value number %d is not KEY=VALUE\nGive the flag once for each key, and quote a value that has spaces", i+1)
		}
		if key, rest, ok := strings.Cut(value, ",ParameterValue="); ok && name == "ParameterKey" {
			name, value = key, rest
		}
		values[name] = template.Value{Text: value}
	}
	return values, nil
}

func (c *inspectCommand) read(ctx context.Context, a *app) (body []byte, hash string, err error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, "", fmt.Errorf("find the working directory: %w", err)
	}
	location, err := trigger.Parse(c.Template, dir)
	if err != nil {
		return nil, "", err
	}
	source := trigger.Source{Location: location, MaxSize: template.MaxSize, Keep: true, AWS: func(ctx context.Context) (aws.Config, error) {
		return a.aws().Config(ctx, awsclient.Identity{})
	}}
	reader := trigger.NewReader(trigger.Options{})
	content, err := reader.Read(ctx, source)
	if err != nil {
		return nil, "", err
	}
	body, err = reader.Bytes(ctx, source, content)
	return body, content.SHA256, err
}

func inspect(body []byte, in template.Context) (*inspection, error) {
	t, err := template.Parse(body)
	if err != nil {
		return nil, err
	}
	summary := t.Summary()
	if err := checkDeclared(in.Parameters, summary); err != nil {
		return nil, err
	}
	scan, err := t.Scan(in)
	if err != nil {
		return nil, err
	}
	edges, err := t.Edges(in)
	if err != nil {
		return nil, err
	}
	found := &inspection{
		FormatVersion: 1, Parameters: []inspectedParameter{}, References: []inspectedReference{}, Edges: append([]template.Edge{}, edges...),
		Capabilities: append([]string{}, summary.Capabilities...), Exports: append([]string{}, scan.Exports...), Imports: append([]string{}, scan.Imports...),
	}
	for _, p := range summary.Parameters {
		found.Parameters = append(found.Parameters, inspectedParameter{p.Name, p.Default == nil, p.NoEcho})
	}
	for _, r := range scan.References {
		shown := inspectedReference{LogicalID: r.LogicalID, Kind: r.Kind, Active: r.Active}
		if r.Location == "" {
			shown.Reason = &r.Reason
		} else {
			shown.Location = new(shownLocation(r.Location))
		}
		found.References = append(found.References, shown)
	}
	return found, nil
}

func checkDeclared(values map[string]template.Value, summary template.Summary) error {
	var names []string
	for _, p := range summary.Parameters {
		names = append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if summary.OpenParameters || slices.Contains(names, name) {
			continue
		}
		if near := text.Suggest(name, names); near != "" {
			return fmt.Errorf("there is no parameter %s\nDid you mean %s?", name, near) //nolint:staticcheck // a question
		}
		return fmt.Errorf("there is no parameter %s\nLeave it out", name)
	}
	return nil
}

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
			out.Line("  " + line)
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
