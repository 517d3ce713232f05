package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/resource"
	"github.com/restack/restack/internal/stack"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

// maxARNs is AWS's limit on notification topics, and on rollback alarms.
const maxARNs = 5

// templateArguments belong to stacks and stack sets. A table is decoded in order, so that later ones win over earlier ones.
var templateArguments = []argument[stack.Spec]{
	{"template", setTemplate},
	{"headers", setHeaders},
	{"parameters_file", setParameterFiles},
	{"parameters", setParameters},
	{"tags", setTags},
	{"capabilities", func(d *decoder, v value, s *stack.Spec) { s.Capabilities = d.capabilities(v) }},
	{"triggers", func(d *decoder, v value, s *stack.Spec) { s.Triggers = d.triggers(v) }},
	{"artifact_bucket", func(d *decoder, v value, s *stack.Spec) { s.Content.ArtifactBucket = d.bucket(v) }},
	{"follow", func(d *decoder, v value, s *stack.Spec) { s.Content.Follow = d.follow(v) }},
	{"ignore", func(d *decoder, v value, s *stack.Spec) { s.Content.Ignore = d.words(v) }},
	{"timeouts", func(d *decoder, v value, s *stack.Spec) { s.Timeouts = d.timeouts(v) }},
	{"cancel_on_timeout", func(d *decoder, v value, s *stack.Spec) { on := d.flag(v); s.CancelOnTimeout = on != nil && *on }},
}

var stackArguments = slices.Concat(templateArguments, []argument[stack.Spec]{
	{"stack_policy", setPolicy},
	{"role_arn", func(d *decoder, v value, s *stack.Spec) { s.RoleARN = d.formed(v, roleForm) }},
	{"notification_arns", func(d *decoder, v value, s *stack.Spec) { s.NotificationARNs = d.arns(v, topicForm) }},
	{"rollback_alarms", func(d *decoder, v value, s *stack.Spec) { s.Alarms = d.arns(v, alarmForm) }},
	{"termination_protection", func(d *decoder, v value, s *stack.Spec) { s.Protection = d.flag(v) }},
	{"disable_rollback", func(d *decoder, v value, s *stack.Spec) { on := d.flag(v); s.DisableRollback = on != nil && *on }},
})

func stackKind() *kind {
	decode := func(d *decoder) stack.Spec { return decodeStack(d, stackArguments) }
	return &kind{
		name: stack.KindName, resource: true,
		arguments: slices.Concat(argumentNames(stackArguments), gateArguments, commonArguments),
		fields:    []string{"id"}, outputs: "outputs",
		check: func(d *decoder) { decode(d) },
		bind: resolving(decode, func(env Env, spec stack.Spec, session *awsclient.Session) reconcile.Spec {
			spec.Session = session
			return env.Stacks.Bind(spec)
		}),
	}
}

func decodeStack(d *decoder, table []argument[stack.Spec]) stack.Spec {
	in := d.instance
	spec := stack.Spec{Templated: resource.Templated{Name: in.name, Origin: origin(in.block.at)}}
	d.require("template", "template.yaml")
	decodeInto(d, table, &spec)
	if len(spec.Tags) > maxTags {
		d.refuse(in.argument("tags"), fmt.Sprintf("has %d tags, and AWS allows %d", len(spec.Tags), maxTags), "")
	}
	d.argument("assume_role") // its external id may be secret
	spec.Content.Exclude, spec.Content.IgnoreFrom = in.module.excluded(d.parameterFiles), cmp.Or(in.module.ignoreFrom, in.module.dir)
	spec.Partial, spec.Secrets = d.partial, d.secretTexts()
	return spec
}

func setTemplate(d *decoder, v value, s *stack.Spec) {
	_, s.Content.Template = d.location(v)
	if holdsValue(s.Content.Template) {
		d.refuse(v, "cannot be a parameter or a secret", "Give a path, an https:// URL or s3://bucket/key.")
	}
	if v.urlOf == nil {
		return
	}
	if headers := d.finish(v.urlOf.argument("headers")); !headers.isNull() {
		setHeaders(d, headers, s)
	}
}

func setHeaders(d *decoder, v value, s *stack.Spec) {
	s.Content.Headers = d.headers(v, s.Content.Headers)
	if !v.value.IsWhollyKnown() && s.Content.Template.Scheme == trigger.HTTP {
		s.Content.Template = trigger.Location{} // it cannot be fetched yet
	}
}

var followable = []string{"code", "include", "nested", "ssm"}

// follow is never nil, which would mean the default.
func (d *decoder) follow(v value) []string {
	kinds := append([]string{}, d.words(v)...)
	for _, name := range kinds {
		if !slices.Contains(followable, name) {
			d.refuse(v, fmt.Sprintf("has an unknown kind, %q", name), choices(name, followable))
		}
	}
	return kinds
}

// words is a set of plain texts. It leaves out "", which is how a block opts out of a default.
func (d *decoder) words(v value) []string {
	var words []string
	for _, item := range d.list(v) {
		if s, _ := d.plain(item); s != "" {
			words = append(words, s)
		}
	}
	return sortedSet(words)
}

var capabilities = []string{"CAPABILITY_AUTO_EXPAND", "CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"}

func (d *decoder) capabilities(v value) []string {
	var granted []string
	for _, item := range d.list(v) {
		s, ok := d.plain(item)
		if !ok {
			continue
		}
		name := "CAPABILITY_" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(s)), "CAPABILITY_")
		if !slices.Contains(capabilities, name) {
			d.problems = append(d.problems, problemAt(v.at, fmt.Sprintf("unknown capability %q", s), choices(name, capabilities)))
		}
		granted = append(granted, name)
	}
	return sortedSet(granted)
}

func (d *decoder) triggers(v value) map[string]reconcile.Text {
	if !v.isMap() || v.secret() {
		return map[string]reconcile.Text{"": d.canonical(v)}
	}
	var triggers map[string]reconcile.Text
	for _, e := range d.entries(v) {
		put(&triggers, e.key, d.canonical(e.value))
	}
	return triggers
}

// put makes the map only when it is needed, so that an empty map and none are one spec.
func put(m *map[string]reconcile.Text, key string, t reconcile.Text) {
	if *m == nil {
		*m = map[string]reconcile.Text{}
	}
	(*m)[key] = t
}

func (d *decoder) formed(v value, f form) reconcile.Text {
	t := d.text(v)
	d.conform(v, t.Value, f)
	return t
}

func (d *decoder) arns(v value, f form) []reconcile.Text {
	var arns []reconcile.Text
	for _, item := range d.list(v) {
		if t := d.formed(item, f); t.Unknown || t.Value != "" && !slices.Contains(arns, t) {
			arns = append(arns, t)
		}
	}
	if len(arns) > maxARNs {
		d.refuse(v, fmt.Sprintf("has %d ARNs, and AWS allows %d", len(arns), maxARNs), "")
	}
	return arns
}

func (d *decoder) bucket(v value) string {
	s, _ := d.plain(v)
	d.conform(v, s, bucketForm)
	return s
}

func (d *decoder) timeouts(v value) resource.Timeouts {
	var t resource.Timeouts
	into := map[string]*time.Duration{"create": &t.Create, "update": &t.Update, "delete": &t.Delete, "check": new(time.Duration)}
	for _, e := range d.fields(v, "create", "update", "delete", "check") {
		s, ok := d.plain(e.value)
		if !ok {
			continue
		}
		limit, err := time.ParseDuration(s)
		if err != nil || limit < 0 {
			d.refuse(e.value, "is not a duration", `Give it a unit, as in "90s", "30m" or "1h30m".`)
		}
		*into[e.key] = limit
	}
	return t
}
