package sim

import "fmt"

// A parameter file changes while processes run.
var _ = register(func(w *world) feature {
	resize := func(s *testStack, size string) {
		w.logf("%s's Size is set to %s", s.name, size)
		s.values["Size"].set(size)
		w.write(s.name+".json", fmt.Sprintf(`{"Size": %q}`, size))
	}
	for _, s := range w.stacks {
		s.arguments = append(s.arguments, fmt.Sprintf(`parameters_file = "%s.json"`, s.name))
		s.values["Size"] = &timeline{}
		resize(s, "1")
	}
	change := func() { resize(pick(w, w.stacks...), pick(w, "1", "2", "3")) }
	return feature{moves: []move{{3, change}}, check: w.checkParameters}
})

func (w *world) checkParameters() {
	for _, s := range w.stacks {
		got, _ := w.aws.Stack(s.name)
		for name, values := range s.values {
			if want := values.now(); got.Parameters[name] != want {
				w.failf("%s has %s=%q, want %q", s.name, name, got.Parameters[name], want)
			}
		}
	}
}
