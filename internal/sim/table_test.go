package sim

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/store"
)

// Some editions of a stack drop its table. People approve them, roll them back and update the stack by hand.
var _ = register(func(w *world) feature {
	if w.oneIn(2) {
		return feature{}
	}
	return newTable(w).feature()
})

// TestTable plays only the table's moves, which a whole run draws too seldom to chain.
func TestTable(t *testing.T) {
	eachSeed(t, func(w *world) {
		if w.table == nil {
			w.features = append(w.features, newTable(w).feature())
			w.write("restack.hcl", w.config())
		}
		w.run(launch{})
		w.table.publish("B") // so that there is a revision to go back to
		w.run(launch{})
		for range 12 {
			pick(w, w.table.release, w.table.release, w.table.rollBack, w.table.updateByHand)()
			w.start(w.randomLaunch())
			if w.sleepRandomly(); w.oneIn(2) {
				w.running.Wait()
				w.approveHeld()
				w.start(w.randomLaunch())
			}
		}
	})
}

type table struct {
	*testStack
	w *world
	// rolledBackFrom is the edition that a rollback in force has left, or "".
	rolledBackFrom timeline

	mu   sync.Mutex
	sent map[string]*store.Operation
}

func newTable(w *world) *table {
	w.table = &table{testStack: newTestStack("data"), w: w, sent: map[string]*store.Operation{}}
	w.aws.CreateBucket("data", awsfake.Bucket{Versioned: w.oneIn(2)})
	w.blocks = append(w.blocks, `stack "data" { template = "s3://data/data.yaml" }`)
	w.table.publish("A")
	return w.table
}

func (d *table) feature() feature {
	return feature{
		moves:   []move{{4, d.release}, {2, d.rollBack}, {1, d.updateByHand}},
		sending: d.sending,
		// Only content that no rollback has left is sure to be deployed.
		removeObstacles: func() { d.publish(pick(d.w, "last", "bare-last")) },
		check:           d.check,
	}
}

// tableBody has no table if the edition's name starts with "bare".
func tableBody(name string) string {
	text := "Description: " + name + "\nResources:\n  Topic: {Type: AWS::SNS::Topic, Properties: {Edition: " + name + "}}\n"
	if !strings.HasPrefix(name, "bare") {
		text += "  Table: {Type: AWS::DynamoDB::Table}\n"
	}
	return text
}

func (d *table) release() { d.publish(pick(d.w, "A", "B", "C", "bare-A", "bare-B")) }

func (d *table) publish(name string) {
	d.w.logf("data's template is uploaded as %s", name)
	if d.editions.changes == nil || name != d.editions.now() {
		d.rolledBackFrom.set("")
	}
	d.editions.set(name)
	d.w.aws.PutObject("data", "data.yaml", []byte(tableBody(name)))
}

// rollBack waits for its own process, so that no release blurs what was left.
func (d *table) rollBack() {
	how := d.w.randomLaunch()
	how.hook, how.watching, how.rollback, how.only = nil, watching{}, true, []string{d.address()}
	before, rolledBackFrom := d.rollback(), d.rolledBackFrom.now()
	d.rolledBackFrom.set("")
	d.w.logf("someone rolls data back")
	<-d.w.start(how).done
	switch after := d.rollback(); {
	case after.To == "":
	case after == before:
		d.rolledBackFrom.set(rolledBackFrom)
	default:
		d.rolledBackFrom.set(d.editions.now())
	}
}

func (d *table) rollback() store.Rollback {
	c, err := d.w.records.Control(d.w.t.Context(), d.key())
	d.w.failOn(err)
	return c.Rollback
}

// updateByHand keeps clear of processes, since none can see a change made between its look and its write.
func (d *table) updateByHand() {
	d.w.running.Wait()
	now, _ := d.w.aws.Stack(d.name)
	name := edition(now.Template) + "-fixed"
	d.w.logf("someone updates data to %s: %v", name, d.w.aws.UpdateStack(awsfake.StackInput{Name: d.name, Template: tableBody(name)}))
	d.w.aws.Wait()
	time.Sleep(time.Minute) // reads lag
}

func (d *table) sending(call awsfake.Call) {
	if call.Stack != d.name || call.Token == "" {
		return
	}
	if rec, err := d.w.records.Get(d.w.t.Context(), d.key()); err == nil && rec.Pending != nil && rec.Pending.Token == call.Token {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.sent[call.Token] = rec.Pending
	}
}

func (d *table) check() {
	if got, _ := d.w.aws.Stack(d.name); got.Template != tableBody(d.editions.now()) {
		d.w.failf("data runs %q, want %q", edition(got.Template), d.editions.now())
	}
	var before, last awsfake.Operation // anyone's, and restack's
	for _, op := range d.w.aws.Operations(d.name) {
		if byRestack(op) {
			d.checkOperation(op, before, last)
			last = op
		}
		before = op
	}
}

func (d *table) checkOperation(op, before, last awsfake.Operation) {
	entry := d.sent[op.Token]
	if entry == nil {
		d.w.failf("%s on data was not in the journal", op.Token)
		return
	}
	_, had := before.Resources["Table"]
	if _, has := op.Resources["Table"]; had && !has && !d.w.approved(d.key(), entry, last.Started) {
		d.w.failf("%s removed the table without approval", op.Token)
	}
	// A request that was in the journal before the outside change could not know of it.
	undoes := !byRestack(before) && op.Template == last.Template && entry.Started.After(before.Started)
	if undoes && !d.w.approved(d.key(), entry, before.Started) {
		d.w.failf("%s undid an outside change without approval", op.Token)
	}
	if name := edition(op.Template); slices.Equal(d.rolledBackFrom.between(entry.Started, entry.Started), []string{name}) {
		d.w.failf("%s deployed %s, which a rollback had left", op.Token, name)
	}
}
