package config

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/restack/restack/customres"
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

var customArguments = []argument[customres.Spec]{
	{"service_token", func(d *decoder, v value, s *customres.Spec) {
		token, known := d.plain(v)
		s.ServiceToken = reconcile.Text{Value: token, Unknown: !known}
	}},
	{"resource_type", func(d *decoder, v value, s *customres.Spec) { s.ResourceType, _ = d.fixed(d.instance.argument(v.name)) }},
	{"mode", func(d *decoder, v value, s *customres.Spec) {
		mode, _ := d.fixed(d.instance.argument(v.name))
		s.Mode = customres.Mode(mode)
	}},
	{"resource_properties", func(d *decoder, v value, s *customres.Spec) { s.Properties = d.properties(v) }},
	{"attributes", func(d *decoder, v value, s *customres.Spec) { s.Attributes = d.names(v) }},
	{"sensitive_attributes", func(d *decoder, v value, s *customres.Spec) { s.SensitiveAttributes = d.names(v) }},
	{"triggers", func(d *decoder, v value, s *customres.Spec) { s.Triggers = d.triggers(v) }},
	{"artifact_bucket", func(d *decoder, v value, s *customres.Spec) { s.ArtifactBucket = d.bucket(v) }},
	{"timeouts", func(d *decoder, v value, s *customres.Spec) { s.Timeouts = customres.Timeouts(d.timeouts(v)) }},
}

func customKind() *kind {
	return &kind{
		name: customres.KindName, resource: true,
		arguments: slices.Concat(argumentNames(customArguments), commonArguments),
		fields:    []string{"id", "old_resource_properties"}, outputs: "data",
		check: func(d *decoder) { decodeCustom(d) },
		bind: resolving(decodeCustom, func(env Env, spec customres.Spec, session *awsclient.Session) reconcile.Spec {
			spec.Identity = customres.Identity(session.Identity)
			return env.customResources().Bind(spec)
		}),
	}
}

func decodeCustom(d *decoder) customres.Spec {
	in := d.instance
	spec := customres.Spec{Identity: customres.Identity(in.identity.Identity)}
	d.require("service_token", "arn:aws:lambda:us-east-1:123456789012:function:provider")
	decodeInto(d, customArguments, &spec)
	d.argument("assume_role") // its external id may be secret
	spec.Partial, spec.Secrets = d.partial, d.secretTexts()
	if err := spec.Check(); err != nil && d.problems == nil {
		argument, _, _ := strings.Cut(err.Error(), " ")
		d.problems = append(d.problems, problemFrom(in.argument(argument).at, err))
	}
	return spec
}

func (d *decoder) properties(v value) map[string]customres.Property {
	properties := map[string]customres.Property{}
	for _, e := range d.entries(v) {
		properties[e.key] = d.property(e.value)
	}
	return properties
}

func (d *decoder) property(v value) customres.Property {
	switch {
	case v.isMap():
		return customres.Property{Map: d.properties(v)}
	case v.isList():
		p := customres.Property{List: []customres.Property{}}
		for _, item := range d.list(v) {
			p.List = append(p.List, d.property(item))
		}
		return p
	}
	t := d.text(v)
	p := customres.Property{Secret: t.Secret, Unknown: t.Unknown}
	if p.Scalar = json.RawMessage(t.Value); v.value.Type() == cty.String {
		p.Scalar = store.StringValue(t.Value, false).JSON
	}
	return p
}

func (d *decoder) names(v value) []string {
	var names []string
	for _, item := range d.list(v) {
		if name, ok := d.plain(item); ok {
			names = append(names, name)
		}
	}
	return sortedSet(names)
}
