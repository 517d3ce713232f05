package verdict

import "github.com/restack/restack/store"

var (
	paused    = store.Control{Paused: true}
	destroyed = store.Control{Destroyed: true}
	isPaused  = Verdict{Status: IsPaused, Text: "restack resume lets it go on"}
)

var pauseRows = []row{
	{"not paused", Facts{Write: update}, goAhead},
	{"paused", Facts{Write: update, Control: paused}, isPaused},
	{"no write", Facts{Control: paused}, isPaused},
	{"forced", Facts{Write: forced, Control: paused}, isPaused},
	{"under way", Facts{Write: underway, Control: paused}, isPaused},
	{"daemon", Facts{Write: update, Control: paused, Intent: Unattended}, isPaused},
	{"rollback", Facts{Write: goesBack, Control: paused, Intent: Rollback}, goAhead},
	{"destroy", Facts{Write: deletion, Control: paused, Intent: Destroy}, goAhead},
	{"prune", Facts{Write: deletion, Control: paused, Intent: Prune},
		Verdict{Status: IsPaused, Text: "it is left running, and paused; after restack resume, apply --prune deletes it"}},
	{"destroyed, daemon", Facts{Write: update, Control: destroyed, Intent: Unattended},
		Verdict{Status: IsPaused, Local: true, Text: "it was destroyed by hand; restack resume, or restack apply, creates it again"}},
	{"destroyed, apply", Facts{Write: update, Control: destroyed}, goAhead},
	{"destroyed, but deployed", Facts{Write: update, Control: destroyed, Intent: Unattended, Record: deployed}, goAhead},
}

var (
	deletion   = Write{Action: store.Delete}
	goesBack   = updateWith(func(w *Write) { w.GoesBack = true })
	rolledBack = store.Control{Rollback: store.Rollback{To: "old", Left: "new"}}

	standsDown = Verdict{Status: IsPaused, Local: true,
		Text: "standing down: another config has written it since this one was loaded; update the config, or reload to take it back"}
	isRetired    = Verdict{Status: IsBlocked, Local: true, Text: "the config has changed since this pass began"}
	isRolledBack = Verdict{Status: IsBlocked, Local: true, Text: "it has been rolled back since this pass looked at it"}
)

func under(r store.Rollback) Write { return updateWith(func(w *Write) { w.Under = r }) }

var supersededRows = []row{
	{"taken over", Facts{Write: update, TakenOver: true}, standsDown},
	{"taken over, no write", Facts{TakenOver: true}, standsDown},
	{"taken over, under way", Facts{Write: underway, TakenOver: true}, standsDown},
	{"taken over, destroy", Facts{Write: deletion, TakenOver: true, Intent: Destroy}, goAhead},
	{"retired", Facts{Write: update, Retired: true}, isRetired},
	{"retired, prepared", Facts{Write: prepared, Retired: true}, isRetired},
	{"retired, under way", Facts{Write: underway, Retired: true}, goAhead},
	{"retired, no write", Facts{Write: Write{Action: store.None}, Retired: true}, goAhead},
	{"rollback that goes back", Facts{Write: goesBack, Intent: Rollback}, goAhead},
	{"rollback that would go forward", Facts{Write: update, Intent: Rollback},
		Verdict{Status: IsBlocked, Local: true, Text: "what it was to leave has changed meanwhile; run again"}},
	{"rolled back since", Facts{Write: update, Control: rolledBack}, isRolledBack},
	{"rolled back again", Facts{Write: under(store.Rollback{To: "old", Left: "other"}), Control: rolledBack}, isRolledBack},
	{"rolled back before", Facts{Write: under(rolledBack.Rollback), Control: rolledBack}, goAhead},
	{"rollback has ended", Facts{Write: under(rolledBack.Rollback)}, goAhead},
	{"rolled back, under way", Facts{Write: underway, Control: rolledBack}, goAhead},
}

var (
	first, second = []string{"stack.app[0]"}, []string{"stack.app[1]"}
	oneFailed     = Block{MaxFailures: 1, Failed: first}
	atLimit       = Verdict{Status: IsBlocked, On: "stack.app[0]", Text: "max_failures is 1, and 1 of its block failed on this content"}
)

var maxFailuresRows = []row{
	{"no limit", Facts{Write: update, Block: Block{Failed: first}}, goAhead},
	{"below the limit", Facts{Write: update, Block: Block{MaxFailures: 2, Failed: first}}, goAhead},
	{"at the limit", Facts{Write: update, Block: oneFailed}, atLimit},
	{"over the limit", Facts{Write: update, Block: Block{MaxFailures: 1, Failed: []string{"stack.app[0]", "stack.app[1]"}}},
		Verdict{Status: IsBlocked, On: "stack.app[0]", Text: "max_failures is 1, and 2 of its block failed on this content"}},
	{"failures are named first", Facts{Write: update, Block: Block{MaxFailures: 1, Failed: first, Trying: second}}, atLimit},
	{"trying, below the limit", Facts{Write: update, Block: Block{MaxFailures: 2, Trying: second}}, goAhead},
	{"trying counts", Facts{Write: update, Block: Block{MaxFailures: 2, Failed: first, Trying: second}},
		Verdict{Status: IsBlocked, On: "stack.app[1]", Text: "max_failures is 2, and 1 of its block may yet fail on this content"}},
	{"forced", Facts{Write: forced, Block: oneFailed}, atLimit},
	{"prepared", Facts{Write: prepared, Block: oneFailed}, atLimit},
	{"under way", Facts{Write: underway, Block: oneFailed}, goAhead},
	{"no write", Facts{Block: oneFailed}, goAhead},
	{"its own retry", Facts{Write: update, Block: oneFailed, Record: failed(1, -year)}, goAhead},
	{"it failed on other content", Facts{Write: another, Block: oneFailed, Record: failed(1, -year)}, atLimit},
}

var isNotNamed = Verdict{Status: IsPending, Local: true, Text: "it was not named, so it is left as it is; to apply it: restack apply stack.app"}

var notNamedRows = []row{
	{"named", Facts{Write: update, Record: deployed}, goAhead},
	{"deployed", Facts{Write: update, Record: deployed, Unnamed: true}, isNotNamed},
	{"prepared", Facts{Write: prepared, Record: deployed, Unnamed: true}, isNotNamed},
	{"under way", Facts{Write: underway, Record: deployed, Unnamed: true}, goAhead},
	{"no write", Facts{Record: deployed, Unnamed: true}, goAhead},
	{"never deployed", Facts{Write: update, Unnamed: true}, goAhead},
	{"never deployed, but a canary", Facts{Write: update, Unnamed: true, Shares: true}, isNotNamed},
}
