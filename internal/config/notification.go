package config

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/restack/restack/internal/notify"
)

const notificationName = "notification"

// A notification is not a kind: it makes no node, and nothing can refer to it.
func (m *module) declareNotification(b *hclsyntax.Block) {
	name := notificationName + "." + b.Labels[0]
	if i := slices.IndexFunc(m.notifications, func(n *block) bool { return n.name == name }); i >= 0 {
		m.add(twice(name, b.TypeRange, m.notifications[i].at))
		return
	}
	declared := &block{lazy: lazy{name: name, at: b.TypeRange}, label: b.Labels[0], own: hclsyntax.Attributes{}}
	m.mergeInto(declared.own, b, slices.Concat([]string{"url", "on", "format"}, identityArguments))
	m.notifications = append(m.notifications, declared)
}

func (e *evaluator) notifications() []notify.Target {
	var targets []notify.Target
	for _, b := range e.module.notifications {
		in := &instance{module: e.module, block: b, address: b.name}
		d := &decoder{instance: in, evaluator: e}
		for _, name := range sortedKeys(b.own) {
			v := valueOf(b.own[name], e.eval(b.own[name].Expr, nil))
			if v.pending && !v.failed() {
				d.problems = append(d.problems, v.tooLate())
			}
			in.arguments = append(in.arguments, d.finish(v))
		}
		if len(d.problems) == 0 {
			targets = append(targets, d.notification())
		}
		e.module.add(d.masked()...)
	}
	return targets
}

func (d *decoder) notification() notify.Target {
	in := d.instance
	d.require("url", "https://example.com/hook")
	url := in.argument("url")
	if url.isNull() {
		return notify.Target{}
	}
	text := d.text(url)
	t, err := notify.NewTarget(in.block.label, text.Value)
	if err != nil && !text.Unknown {
		d.refuse(url, err.Error(), "If it comes from a file, trimspace() removes the last line break.")
	}
	if on := in.argument("on"); !on.isNull() {
		t.On = nil
		for _, item := range d.list(on) {
			t.On = append(t.On, notificationChoice(d, item, notify.Events()))
		}
	}
	if format := in.argument("format"); !format.isNull() {
		t.Format = notificationChoice(d, format, []notify.Format{notify.JSON, notify.Slack})
	}
	if t.Identity = d.identity().Identity; err == nil {
		d.checkPublisher(t)
	}
	return t
}

func (d *decoder) checkPublisher(t notify.Target) {
	for _, name := range identityArguments {
		switch v, region := d.instance.argument(name), t.TopicRegion(); {
		case v.isNull():
		case region == "":
			d.refuse(v, "is only for an SNS topic", "Remove it.")
		case name == "region" && t.Identity.Region != "" && t.Identity.Region != region:
			d.refuse(v, "is not the topic's region", "Remove it: the ARN gives the region.")
		}
	}
}

func notificationChoice[S ~string](d *decoder, v value, known []S) S {
	s, ok := d.fixed(v)
	if ok && !slices.Contains(known, S(s)) {
		d.refuse(v, fmt.Sprintf("cannot be %.40q", s), fmt.Sprintf("Use one of %q.", known))
	}
	return S(s)
}
