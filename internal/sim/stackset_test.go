package sim

import (
	"fmt"
	"strings"

	"github.com/restack/restack/internal/awsfake"
	"github.com/restack/restack/internal/stackset"
	"github.com/restack/restack/store"
)

// A stack set's template changes, its list of accounts grows, and its instances fail.
var _ = register(func(w *world) feature {
	if !w.oneIn(3) {
		return feature{}
	}
	const region = awsfake.DefaultRegion
	accounts, latest := []string{"111111111111"}, ""
	publish := func() {
		latest = "Description: " + pick(w, "A", "B", "C") + "\nResources:\n  T: {Type: AWS::SNS::Topic}\n"
		w.logf("the set's template becomes %s", latest)
		w.aws.PutObject("sets", "fleet.yaml", []byte(latest))
	}
	block := len(w.blocks)
	w.blocks = append(w.blocks, "")
	tolerance := w.random.IntN(2)
	describe := func() {
		w.blocks[block] = fmt.Sprintf("stack_set \"fleet\" {\n  template = \"s3://sets/fleet.yaml\"\n  regions = [%q]\n  accounts = [\"%s\"]\n  failure_tolerance_count = %d\n}",
			region, strings.Join(accounts, `", "`), tolerance)
	}
	addAccount := func() {
		accounts = append(accounts, fmt.Sprint(111111111111+len(accounts)))
		w.logf("the set grows to %d accounts", len(accounts))
		describe()
		w.write("restack.hcl", w.config())
	}
	fail := func() {
		account := pick(w, accounts...)
		w.logf("the set's next deployment to %s will fail", account)
		w.aws.FailInstance(account, region, 1)
	}
	publish()
	describe()
	return feature{
		moves:   []move{{3, publish}, {1, addAccount}, {1, fail}},
		sending: func(call awsfake.Call) { checkSetJournal(w, call) },
		removeObstacles: func() {
			for _, account := range accounts {
				w.aws.FailInstance(account, region, 0)
			}
		},
		check: func() {
			set, _ := w.aws.StackSet("fleet")
			if len(set.Instances) != len(accounts) {
				w.failf("the set has %d instances, want %d", len(set.Instances), len(accounts))
			}
			for _, i := range set.Instances {
				if i.Status != "CURRENT" || i.Template != latest {
					w.failf("the set's instance in %s is %s with %q", i.Account, i.Status, i.Template)
				}
			}
		},
	}
})

func checkSetJournal(w *world, call awsfake.Call) {
	if call.Stack != "fleet" || !call.IsWrite() {
		return
	}
	rec, err := w.records.Get(w.t.Context(), store.Key{Kind: stackset.KindName, Account: call.Account, Region: call.Region, Name: call.Stack})
	if err != nil || rec.Pending == nil || !strings.HasPrefix(call.Token, rec.Pending.Token) || call.Action == "DeleteStackInstances" {
		w.failf("%s on the set was sent with %s, which the journal does not call for (%v)", call.Action, call.Token, err)
	}
}
