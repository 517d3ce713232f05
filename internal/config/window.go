package config

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/schedule"
	"github.com/restack/restack/internal/window"
	"github.com/restack/restack/reconcile"
)

const windowName = "window"

var calendarForm = form{
	regexp.MustCompile(`^arn:[a-z-]+:ssm:[a-z0-9-]+:[0-9]{12}:document/[\w.-]+$`),
	"a Change Calendar's ARN, such as arn:aws:ssm:us-east-1:123456789012:document/freeze",
}

// A windowBlock makes no node. A reference to it is its name.
type windowBlock struct {
	block
	schedule *window.Schedule
	calendar string
}

func (m *module) declareWindow(b *hclsyntax.Block) {
	label := b.Labels[0]
	if first := m.windows[label]; first != nil {
		m.add(twice(first.name, b.TypeRange, first.at))
		return
	}
	w := &windowBlock{block: block{lazy: lazy{name: windowName + "." + label, at: b.TypeRange}, label: label, own: hclsyntax.Attributes{}}}
	m.mergeInto(w.own, b, []string{"time_zone", "open", "closed", "calendar"})
	m.windows[label] = w
}

func (e *evaluator) windows() {
	for _, label := range sortedKeys(e.module.windows) {
		w := e.module.windows[label]
		in := &instance{module: e.module, block: &w.block, address: w.name}
		for _, name := range sortedKeys(w.own) {
			in.arguments = append(in.arguments, valueOf(w.own[name], e.eval(w.own[name].Expr, nil)))
		}
		d := &decoder{instance: in}
		w.schedule, w.calendar = d.schedule(), d.fixedForm(in.argument("calendar"), calendarForm)
		e.module.add(d.problems...)
	}
}

func (d *decoder) schedule() *window.Schedule {
	in := d.instance
	zone, _ := d.fixed(in.argument("time_zone"))
	s, err := window.New(zone, in.argument("open").isNull())
	if err != nil {
		d.refuse(in.argument("time_zone"), err.Error(), "")
		return nil
	}
	for _, step := range []struct {
		argument string
		add      func(string) error
	}{{"open", s.Open}, {"closed", s.Close}} {
		for _, item := range d.fixedList(in.argument(step.argument)) {
			if text, ok := d.fixed(item); ok {
				if err := step.add(text); err != nil {
					d.refuse(item, err.Error(), fmt.Sprintf("It is %.100q.", text))
				}
			}
		}
	}
	if d.problems == nil && !s.EverOpens() {
		d.problems = append(d.problems, problemAt(in.block.at, in.address+" can never open", "Give open some hours that closed does not cover. To stop all writes, use restack pause."))
	}
	return s
}

// fixedList leaves it to fixed to report a value that is not known yet.
func (d *decoder) fixedList(v value) []value {
	switch {
	case v.failed(), v.late != nil:
		return []value{v}
	case v.isNull():
		return nil
	}
	return d.list(v)
}

// window is nil for none. "" is how a block opts out of a default.
func (d *decoder) window(v value) *windowBlock {
	name, _ := d.fixed(v)
	w := d.instance.module.windows[strings.TrimPrefix(name, windowName+".")]
	if name != "" && (w == nil || w.name != name) {
		d.refuse(v, "must be a window block", "Write it without quotes, as in window.office.")
		return nil
	}
	return w
}

// calendars remembers, for one pass, what each Change Calendar said to each identity.
type calendars struct{ answers sync.Map }

type calendarKey struct {
	arn string
	id  awsclient.Identity
}

// closed implements [reconcile.Node.Window].
func (in *instance) closed(ctx context.Context, env Env, now time.Time, fresh bool) *reconcile.Closed {
	w := in.policy.window
	if opens := w.schedule.Next(now); opens.After(now) {
		return &reconcile.Closed{Name: w.name, Until: opens}
	}
	if w.calendar == "" {
		return nil
	}
	key := calendarKey{w.calendar, in.identity.Identity}
	read := func() *reconcile.Closed { return w.readCalendar(ctx, env.Pool, key.id) }
	if fresh {
		return read()
	}
	answer, _ := env.calendars.answers.LoadOrStore(key, &schedule.Once[*reconcile.Closed]{})
	return answer.(*schedule.Once[*reconcile.Closed]).Get(read)
}

func (w *windowBlock) readCalendar(ctx context.Context, pool *awsclient.Pool, id awsclient.Identity) *reconcile.Closed {
	closed := &reconcile.Closed{Name: "the calendar of " + w.name}
	parsed, _ := arn.Parse(w.calendar) // it has the form
	id.Region = parsed.Region
	cfg, err := pool.Config(ctx, id)
	var state *ssm.GetCalendarStateOutput
	if err == nil {
		state, err = ssm.NewFromConfig(cfg).GetCalendarState(ctx, &ssm.GetCalendarStateInput{CalendarNames: []string{w.calendar}})
	}
	switch {
	case err != nil:
		closed.Err = fmt.Errorf("read calendar %s: %w", w.calendar, awsclient.Explain(err))
	case state.State == types.CalendarStateOpen:
		return nil
	default:
		if next, err := time.Parse(time.RFC3339, aws.ToString(state.NextTransitionTime)); err == nil {
			closed.Until = w.schedule.Next(next)
		}
	}
	return closed
}
