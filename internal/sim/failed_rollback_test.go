package sim

// A stack's first rollback fails. Once is as often as restack mends that without a person.
var _ = register(func(w *world) feature {
	for _, s := range w.stacks {
		if w.oneIn(4) {
			w.logf("%s's first rollback will fail", s.name)
			w.aws.FailRollback(s.name, 1)
		}
	}
	return feature{}
})
