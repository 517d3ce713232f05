package config

import (
	"slices"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

const sourceName = "source"

type sourceSpec struct {
	url            reconcile.Text
	location       trigger.Location
	headers        map[string]string
	artifactBucket string
}

var sourceArguments = []argument[sourceSpec]{
	{"url", func(d *decoder, v value, s *sourceSpec) { s.url, s.location = d.location(v) }},
	{"headers", func(d *decoder, v value, s *sourceSpec) { s.headers = d.headers(v, nil) }},
	{"artifact_bucket", func(d *decoder, v value, s *sourceSpec) { s.artifactBucket = d.bucket(v) }},
}

func sourceKind() *kind {
	return &kind{
		name:      sourceName,
		arguments: slices.Concat(argumentNames(sourceArguments), identityArguments, metaArguments),
		fields:    []string{"sha256", "size", "url"},
		check:     func(d *decoder) { decodeSourceSpec(d) },
		bind: func(in *instance, env Env, n *reconcile.Node) {
			n.Read = (&sourceNode{instance: in, env: env, staged: map[trigger.Location]bool{}}).read
		},
	}
}

func decodeSourceSpec(d *decoder) sourceSpec {
	var spec sourceSpec
	d.require("url", "s3://bucket/app.zip")
	decodeInto(d, sourceArguments, &spec)
	return spec
}
