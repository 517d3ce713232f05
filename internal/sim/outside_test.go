package sim

import "github.com/restack/restack/internal/awsfake"

// Someone else updates and deletes the stacks. AWS may refuse them.
var _ = register(func(w *world) feature {
	if w.oneIn(2) {
		return feature{}
	}
	update := func() {
		s := pick(w, w.stacks...)
		in := pick(w,
			awsfake.StackInput{Parameters: map[string]string{"Size": "9"}},
			awsfake.StackInput{Tags: map[string]string{"team": pick(w, "red", "blue")}},
			awsfake.StackInput{Template: body("foreign", false)})
		in.Name = s.name
		w.logf("someone updates %s with %v %v %s: %v", s.name, in.Parameters, in.Tags, edition(in.Template), w.aws.UpdateStack(in))
	}
	remove := func() {
		s := pick(w, w.stacks...)
		w.logf("someone deletes %s: %v", s.name, w.aws.DeleteStack(s.name))
	}
	return feature{moves: []move{{3, update}, {1, remove}}}
})
