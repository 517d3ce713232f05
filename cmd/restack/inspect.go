package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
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

func (c *inspectCommand) Run(ctx context.Context, a *app) error {
	values, err := c.parameters()
	if err != nil {
		return err
	}
	location, err := trigger.Parse(c.Template, ".")
	if err != nil {
		return err
	}
	body, err := readTemplate(ctx, trigger.Source{Location: location, AWS: a.defaultAWS})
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
	found.SHA256 = hashing.Bytes(body)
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
	given, err := paramfile.Pairs(c.Parameter)
	if err != nil {
		return nil, fmt.Errorf("--parameter: %w", err)
	}
	for name, value := range given {
		values[name] = template.Value{Text: value}
	}
	return values, nil
}

func readTemplate(ctx context.Context, source trigger.Source) ([]byte, error) {
	source.MaxSize, source.Keep = template.MaxSize, true
	reader := trigger.NewReader(trigger.Options{})
	content, err := reader.Read(ctx, source)
	if err != nil {
		return nil, err
	}
	return reader.Bytes(ctx, source, content)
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
