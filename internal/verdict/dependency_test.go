package verdict

import "github.com/restack/restack/store"

var (
	v1 = Content{Location: "app.yaml", Hash: "1"}
	v2 = Content{Location: "app.yaml", Hash: "2"}

	broken      = []Ancestor{{Address: "stack.vpc", Status: IsFailed, Unusable: true}}
	usesOutput  = []User{{Address: "stack.web", Use: UsesOutput}}
	canaryFirst = blocked("stack.canary", "stack.canary follows app.yaml too, and does not run this content yet; apply it first: restack apply stack.canary")
)

func blocked(on, text string) Verdict { return Verdict{Status: IsBlocked, On: on, Text: text} }

func vpc(s Status) []Ancestor { return []Ancestor{{Address: "stack.vpc", Status: s}} }

func unnamedVPC(s Status) []Ancestor {
	return []Ancestor{{Address: "stack.vpc", Status: s, Unnamed: true}}
}

func sends(content ...Content) Write { return updateWith(func(w *Write) { w.Content = content }) }

func canary(follows Content, runs ...string) []Ancestor {
	return []Ancestor{{Address: "stack.canary", Follows: []Content{follows}, Runs: runs}}
}

// behind returns ancestors that follow v2 and run v1.
func behind(addresses ...string) (all []Ancestor) {
	for _, address := range addresses {
		all = append(all, Ancestor{Address: address, Follows: []Content{v2}, Runs: []string{v1.Hash}})
	}
	return all
}

func from(origin string, c Content) Content {
	c.Origin = origin
	return c
}

var dependencyRows = []row{
	{"in good order", Facts{Write: update, Ancestors: vpc("")}, goAhead},
	{"under way", Facts{Write: underway, Ancestors: broken, Users: usesOutput}, goAhead},

	{"unusable, no write", Facts{Ancestors: broken}, blocked("stack.vpc", "stack.vpc is failed")},
	{"unusable, rollback", Facts{Write: goesBack, Intent: Rollback, Ancestors: broken}, goAhead},
	{"unusable comes before stopped", Facts{Write: update, Ancestors: []Ancestor{{Address: "stack.db", Status: IsHeld}, broken[0]}},
		blocked("stack.vpc", "stack.vpc is failed")},

	{"stopped", Facts{Write: update, Ancestors: vpc(IsHeld)}, blocked("stack.vpc", "stack.vpc is held")},
	{"stopped, prepared", Facts{Write: prepared, Ancestors: vpc(IsPaused)}, blocked("stack.vpc", "stack.vpc is paused")},
	{"stopped, forced", Facts{Write: forced, Ancestors: vpc(IsInProgress)}, blocked("stack.vpc", "stack.vpc is in progress")},
	{"stopped, no write", Facts{Ancestors: vpc(IsHeld)}, goAhead},
	{"stopped, rollback", Facts{Write: goesBack, Intent: Rollback, Ancestors: vpc(IsHeld)}, goAhead},
	{"the nearest that is stopped", Facts{Write: update, Ancestors: []Ancestor{{Address: "stack.a"}, {Address: "stack.b", Status: IsHeld}, {Address: "stack.c", Status: IsPaused}}},
		blocked("stack.b", "stack.b is held")},
	{"unnamed and failed", Facts{Write: update, Ancestors: unnamedVPC(IsFailed)},
		blocked("stack.vpc", "stack.vpc is failed; apply it first: restack apply stack.vpc")},
	{"unnamed and paused", Facts{Write: update, Ancestors: unnamedVPC(IsPaused)}, blocked("stack.vpc", "stack.vpc is paused")},
	{"rolled back", Facts{Write: update, Ancestors: []Ancestor{{Address: "stack.vpc", RolledBack: true}}}, goAhead},
	{"rolled back from a part of it", Facts{Write: update, Ancestors: []Ancestor{{Address: "stack.vpc", RolledBack: true, Left: "parameters.Tag"}}},
		Verdict{Status: IsBlocked, On: "stack.vpc", ByRollback: true, Text: "stack.vpc is rolled back, and does not run this parameters.Tag"}},
	{"unnamed and blocked", Facts{Write: update, Ancestors: unnamedVPC(IsBlocked)}, blocked("stack.vpc", "stack.vpc is blocked")},

	{"canary is behind", Facts{Write: sends(v2), Ancestors: canary(v2, "1")}, canaryFirst},
	{"canary runs it", Facts{Write: sends(v2), Ancestors: canary(v2, "2")}, goAhead},
	{"canary saw older bytes", Facts{Write: sends(v2), Ancestors: canary(v1, "1")}, canaryFirst},
	{"canary is due", Facts{Write: sends(v2), Ancestors: []Ancestor{{Address: "stack.canary", Due: true, Follows: []Content{v2}}}}, goAhead},
	{"canary follows a copy", Facts{Write: sends(v2), Ancestors: canary(Content{Location: "copy.yaml", Hash: "2"})}, canaryFirst},
	{"canary follows something else", Facts{Write: sends(v2), Ancestors: canary(Content{Location: "db.yaml", Hash: "3"})}, goAhead},
	{"only the shared content is named", Facts{Write: sends(Content{Location: "db.yaml", Hash: "3"}, v2), Ancestors: canary(v2)}, canaryFirst},
	{"one origin, spelt two ways", Facts{Write: sends(from("a", v2)), Ancestors: canary(Content{Origin: "a", Location: "./app.yaml", Hash: "1"})}, canaryFirst},
	{"two origins, spelt alike", Facts{Write: sends(from("a", v2)), Ancestors: canary(from("b", v1))}, goAhead},
	{"two origins, equal bytes", Facts{Write: sends(from("a", v2)), Ancestors: canary(from("b", v2))}, canaryFirst},
	{"one origin unknown", Facts{Write: sends(from("a", v2)), Ancestors: canary(v1)}, canaryFirst},
	{"no locations", Facts{Write: sends(Content{Hash: "2"}), Ancestors: canary(Content{Hash: "1"})}, goAhead},
	{"nothing new is sent", Facts{Write: update, Ancestors: canary(v2, "1")}, goAhead},
	{"going back", Facts{Write: Write{Action: store.Update, GoesBack: true, Content: []Content{v1}}, Ancestors: canary(v2, "2")}, goAhead},
	{"instances are quoted", Facts{Write: sends(v2), Ancestors: behind("stack.a", `stack.b["it's"]`)},
		blocked("stack.a", `stack.a follows app.yaml too, and does not run this content yet; apply it first: restack apply stack.a 'stack.b["it'\''s"]'`)},
	{"many instances are one block", Facts{Write: sends(v2), Ancestors: behind("stack.a[0]", "stack.a[1]", "stack.a[2]", "stack.a[3]", "stack.b")},
		blocked("stack.a[0]", "stack.a[0] follows app.yaml too, and does not run this content yet; apply it first: restack apply stack.a stack.b")},

	{"user of an output", Facts{Write: update, Users: usesOutput}, blocked("stack.web", "stack.web uses an output that this revision does not have")},
	{"user, rollback", Facts{Write: goesBack, Intent: Rollback, Users: usesOutput},
		blocked("stack.web", "stack.web uses an output that this revision does not have")},
	{"user, no write", Facts{Users: usesOutput}, goAhead},
	{"importer", Facts{Write: update, Users: []User{{Address: "stack.web", Use: Imports, Name: "VpcId"}}},
		blocked("stack.web", "stack.web still imports VpcId, which this revision does not export")},
	{"dependant remains", Facts{Write: deletion, Intent: Destroy, Users: []User{{Address: "stack.web", Use: Remains}}},
		Verdict{Status: IsFailed, On: "stack.web", Text: "stack.web still depends on it",
			Details: []string{"stack.web still depends on it", "Delete that too, or apply a config in which it no longer does"}}},
	{"dependant was not deleted", Facts{Write: deletion, Intent: Destroy, Users: []User{{Address: "stack.web", Use: NotDeleted}}},
		blocked("stack.web", "stack.web depends on it, and was not deleted")},
	{"replacement", Facts{Write: deletion, Intent: Prune, Users: []User{{Address: "stack.web", Use: Replaces}}},
		blocked("stack.web", "what replaces it has not converged: stack.web")},
}
