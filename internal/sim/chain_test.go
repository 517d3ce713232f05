package sim

// One stack's output is another's parameter.
var _ = register(func(w *world) feature {
	if w.oneIn(4) {
		return feature{}
	}
	from, to := w.stacks[0], w.stacks[1]
	to.dependencies = append(to.dependencies, from)
	to.parameters = append(to.parameters, "Upstream = "+from.address()+".outputs.Name")
	return feature{check: func() {
		above, _ := w.aws.Stack(from.name)
		below, _ := w.aws.Stack(to.name)
		if got, want := below.Parameters["Upstream"], above.Outputs["Name"]; got != want {
			w.failf("%s has Upstream=%q, but %s offers %q", to.name, got, from.name, want)
		}
	}}
})
