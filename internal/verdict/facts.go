package verdict

import (
	"time"

	"github.com/restack/restack/store"
)

// Facts are all that a verdict rests on.
type Facts struct {
	Now     time.Time
	Address string
	Intent  Intent
	// Record is never nil.
	Record  *store.Record
	Control store.Control
	Write   Write

	// Retired says that the process has loaded another config since the pass began,
	// and TakenOver that another process's config has written the record since.
	Retired, TakenOver bool
	// Unnamed says that a narrowed pass looks at it only for a dependant's sake,
	// and Shares that a dependant which was named follows content of its own.
	Unnamed, Shares bool
	// Ancestors are those at any distance, nearest first. Without a write, the unusable ones will do.
	Ancestors []Ancestor
	Users     []User
	Block     Block
	Claims    Claims
	// Shut is nil unless its window is closed.
	Shut *Shut
	// Check names its check, and is empty if it has none.
	Check string
	// Holds lists the sorts of write that need approval.
	Holds []string
	// Stored is an earlier verdict whose cause still stands, from a caller that cannot gather the facts behind it.
	Stored Verdict
}

// Intent is what the pass is for.
type Intent int

// The intents.
const (
	Apply      Intent = iota
	Unattended        // an apply that nobody asked for
	Rollback
	Destroy // a deletion that a person has agreed to
	Prune   // the choice of orphans to delete
)

// Stage is how far a write has got.
type Stage int

// The stages.
const (
	Observed Stage = iota
	Prepared       // retry and hold have let this very request through
	Underway       // something may have been sent, and the rest belongs to it
)

// Write is the change that is wanted. The zero value is none.
type Write struct {
	Action store.Action
	Stage  Stage
	Digest string
	// Stamp is how the real resource stands.
	Stamp string
	// Content lists what the resource does not run yet.
	Content []Content
	// Unsure says that the revision is partly unknown, or that someone else's operation is running.
	Unsure bool
	Forced bool
	// Overdue says that an earlier failure tells nothing about this try.
	Overdue bool
	// GoesBack says that it deploys the revision that a rollback asked for,
	// and Under is the rollback that was in force when it was observed.
	GoesBack bool
	Under    store.Rollback
	// Undoes says that someone else's work is all that calls for it.
	Undoes bool
	// ChangesInARow counts the operations in a row, up to the last, during which the inputs
	// changed. LastChange is when that was found.
	ChangesInARow int
	LastChange    time.Time
	// Twin is an orphan that a create would stand in for.
	Twin *Twin
	// Undone names content in it, or else the revision, that a rollback has taken out.
	Undone string
	// AsHeld says that it is known only from the record's hold.
	AsHeld bool
	// Checked is nil until its check has run.
	Checked *Checked
	// Preview is nil until one has been made.
	Preview *Preview
}

func (w Write) wanted() bool { return w.Action != "" && w.Action != store.None }

// starts reports whether a write is wanted, of which nothing has been sent.
func (w Write) starts() bool { return w.wanted() && w.Stage != Underway }

// Twin is an orphan that keeps data, and has the place and the template of what is to be created.
type Twin struct{ Address, Name string }

// Claims are what others have to say in a deletion. Each text is empty if there is no such claim.
type Claims struct {
	// Config names another that owns the resource.
	Config string
	// Aim says how the command is aimed at another place, and Writer how another state has taken the resource over.
	Aim, Writer string
	// KeyNamed says that the command names the record's key.
	KeyNamed bool
}

// Content is the bytes at one place.
type Content struct {
	// Origin tells apart places whose Location reads alike. It is empty if that is not known.
	Origin, Location string
	Hash             string
}

// Preview is what the write would do.
type Preview struct{ Effects []Effect }

// Effect is what a write would do to one part of a resource.
type Effect struct {
	Text string
	// Holds lists the sorts of write that it is.
	Holds []string
	// Failed says that it stands in for a call that failed.
	Failed bool
}

// Ancestor is a node that comes first.
type Ancestor struct {
	Address string
	// Status is empty if it is in good order.
	Status Status
	// Unusable says that, with that status, not even its values can be relied on.
	Unusable bool
	// Due says that this pass has yet to write it, and Unnamed that this pass never will.
	Due, Unnamed bool
	// Waiting says that a gate keeps its next revision back.
	Waiting bool
	// RolledBack says that it is kept on an earlier revision, and Left names what of the write that has taken out.
	RolledBack bool
	Left       string
	// Follows is the content that it wants, and Runs the hashes of what is deployed.
	Follows []Content
	Runs    []string
}

// User is a resource that the write would harm.
type User struct {
	Address string
	Use     Use
	// Name is that of the export.
	Name string
}

// Use is how a user would be harmed.
type Use int

// The uses.
const (
	UsesOutput Use = iota // it uses an output that the revision drops
	Imports               // it is to let go of an export that the revision drops, and has not yet
	Remains               // it depends on what is to be deleted, and stays
	NotDeleted            // it was to be deleted first
	Replaces              // it takes the place of what is to be deleted, and does not work yet
)

// Block is how the other instances of a block have fared on what is new in the write.
type Block struct {
	// MaxFailures is zero for no limit.
	MaxFailures int
	// Failed lists those that have failed, and Trying those whose operation has no known end.
	Failed, Trying []string
}
