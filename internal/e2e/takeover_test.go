//go:build e2e

package e2e

import (
	"fmt"
	"sync"
	"syscall"
	"testing"
)

const fleetSize = 50

func (w *world) member(i int) string { return w.name(fmt.Sprint("fleet", i)) }

// publishFleet uploads the one template that all members share.
func (w *world) publishFleet(version int) string {
	template := fmt.Sprintf("Description: version %d\nResources: {Queue: {Type: 'AWS::SQS::Queue', Properties: {QueueName: !Ref 'AWS::StackName'}}}", version)
	w.upload("fleet.yaml", template)
	return template
}

// daemon starts a watch whose calls bear its name. It takes few stacks at once, to leave some to the others.
func (w *world) daemon(name string) *process {
	defer func(env []string) { w.env = env }(w.env)
	w.env = append(w.env, "AWS_ACCESS_KEY_ID="+name)
	return w.start("watch", "--interval", "3s", "--settle", "0s", "--concurrency", "5")
}

func (w *world) updatesBy(caller string) calls {
	return w.proxy.calls().only("UpdateStack").where(func(c call) bool { return c.Caller == caller })
}

// awaitFleet waits until caller has sent every stack this version, and the state says that all have converged.
func (w *world) awaitFleet(caller, template string) {
	w.t.Helper()
	sent := map[string]bool{}
	all := func() bool {
		for _, c := range w.updatesBy(caller) {
			if c.Form.Get("TemplateBody") == template {
				sent[c.Stack] = true
			}
		}
		return len(sent) == fleetSize
	}
	for before := -1; !eventually(all); before = len(sent) { // leases must lapse first, so wait while there is progress
		if len(sent) == before {
			w.t.Fatalf("%s updated %d stacks, want %d", caller, len(sent), fleetSize)
		}
	}
	var statuses map[string]int
	if !eventually(func() bool {
		statuses = map[string]int{}
		for _, r := range w.resources(w.try("status", "--json")) {
			statuses[r.Status]++
		}
		return statuses["converged"] == fleetSize
	}) {
		w.t.Fatalf("statuses are %v, want all converged", statuses)
	}
	for i := range fleetSize {
		w.wantTemplate(w.member(i), template)
	}
}

// wantOneTokenEach checks that tokens and changes pair off. A resend is harmless, as AWS knows its token.
func (w *world) wantOneTokenEach(changes int) {
	w.t.Helper()
	tokenOf, tokens := map[string]string{}, map[string]bool{}
	for _, c := range w.proxy.calls().only("UpdateStack") {
		change := c.Stack + "\n" + c.Form.Get("TemplateBody")
		if first, ok := tokenOf[change]; c.Token == "" || ok && first != c.Token {
			w.t.Errorf("%s sent %s the token %q, after %q for the same change", c.Caller, c.Stack, c.Token, first)
		}
		tokenOf[change], tokens[c.Token] = c.Token, true
	}
	if len(tokenOf) != changes || len(tokens) != changes {
		w.t.Errorf("%d tokens for %d changes, want %d of each", len(tokens), len(tokenOf), changes)
	}
}

func TestDaemonsTakeOverFromOneKilledAndOneFrozen(t *testing.T) {
	w := newWorld(t)
	config := w.shareState()
	for i := range fleetSize {
		config += fmt.Sprintf("stack %q {\n  template = \"s3://%s/fleet.yaml\"\n}\n", w.member(i), w.bucket)
	}
	w.write("restack.hcl", config)
	w.publishFleet(0)
	w.run("apply")

	caught, takenOver := make(chan struct{}), make(chan struct{})
	catch, takeOver := sync.OnceFunc(func() { close(caught) }), sync.OnceFunc(func() { close(takenOver) })
	defer catch()
	defer takeOver()
	w.proxy.intercept(func(c call) bool {
		if c.Action != "UpdateStack" {
			return true
		}
		<-caught
		if c.Caller == "frozen" {
			<-takenOver
		}
		return c.Caller != "killed"
	})
	killed, frozen, survivor := w.daemon("killed"), w.daemon("frozen"), w.daemon("survivor")
	template := w.publishFleet(1)
	if !eventually(func() bool { return len(w.updatesBy("killed")) > 0 && len(w.updatesBy("frozen")) > 0 }) {
		t.Fatal("the daemons did not share the work")
	}
	killed.kill()
	frozen.signal(syscall.SIGSTOP)
	catch()
	w.awaitFleet("survivor", template)
	w.wantOneTokenEach(fleetSize)

	// The frozen daemon's calls now arrive late. It must neither harm the records nor be left useless.
	takeOver()
	frozen.signal(syscall.SIGCONT)
	w.terminate(survivor)
	w.awaitFleet("frozen", w.publishFleet(2))
	w.terminate(frozen)
	w.wantWrites(w.apartFromState(w.run("apply")))
	w.wantOneTokenEach(2 * fleetSize)
}
