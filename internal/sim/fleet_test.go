package sim

import (
	"fmt"
	"strconv"
)

// A block's count grows and shrinks, and its instances import another stack's export.
var _ = register(func(w *world) feature {
	if !w.oneIn(4) {
		return feature{}
	}
	const most = 3
	w.aws.PutObject("fleet", "network.yaml", []byte("Resources:\n  T: {Type: AWS::SNS::Topic}\nOutputs:\n  Id: {Value: !Ref T, Export: {Name: network}}\n"))
	w.blocks = append(w.blocks, `variable "fleet" {}
stack "fleet" {
  count        = tonumber(var.fleet)
  max_failures = 1
  template     = "s3://fleet/fleet.yaml"
}
stack "network" { template = "s3://fleet/network.yaml" }`)
	var size int
	var current string
	resize := func(n int) {
		w.logf("the fleet has %d instances", n)
		size, w.vars["fleet"] = n, strconv.Itoa(n)
	}
	publish := func(name string) {
		w.logf("the fleet's template is uploaded as %s", name)
		current = name
		w.aws.PutObject("fleet", "fleet.yaml", fmt.Appendf(nil,
			"Resources:\n  T: {Type: AWS::SNS::Topic, Properties: {Edition: %s, In: !ImportValue network}}\n", name))
	}
	resize(2)
	publish("A")
	return feature{
		moves: []move{{1, func() { resize(w.random.IntN(most + 1)) }}, {2, func() { publish(pick(w, "A", "B")) }}},
		check: func() {
			for i := range most {
				name := fmt.Sprint("fleet-", i)
				if got, _ := w.aws.Stack(name); i < size && got.Resources["T"].Properties["Edition"] != current {
					w.failf("%s does not run %s", name, current)
				}
				for _, op := range w.aws.Operations(name) {
					if op.Outcome != "" && !succeeded(op) {
						w.failf("%s was deleted, or came before its export: %s %s", name, op.Kind, op.Outcome)
					}
				}
			}
		},
	}
})
