package verdict

import "github.com/restack/restack/store"

var books = &store.Record{Key: store.Key{Kind: "stack", Account: "1", Region: "r", Name: "books"}}

func spared(status Status, why string) Verdict {
	text := "it is spared: " + why
	return Verdict{Status: status, Local: true, Text: text, Details: []string{text, "to delete it all the same: restack destroy stack/1/r/books"}}
}

var ownershipRows = []row{
	{"no claim", Facts{Intent: Prune, Write: deletion, Record: books}, goAhead},
	{"another config", Facts{Intent: Prune, Write: deletion, Record: books, Claims: Claims{Config: "b.hcl"}}, spared(IsOrphaned, "it belongs to b.hcl")},
	{"another place", Facts{Intent: Destroy, Write: deletion, Record: books, Claims: Claims{Aim: "elsewhere"}}, spared(IsBlocked, "elsewhere")},
	{"another state", Facts{Intent: Destroy, Write: deletion, Record: books, Claims: Claims{Writer: "updated"}}, spared(IsBlocked, "updated")},
	{"before a pause", Facts{Intent: Prune, Write: deletion, Record: books, Control: store.Control{Paused: true}, Claims: Claims{Aim: "elsewhere"}}, spared(IsOrphaned, "elsewhere")},
	{"key named", Facts{Intent: Destroy, Write: deletion, Record: books, Claims: Claims{Config: "b.hcl", Aim: "elsewhere", KeyNamed: true}}, goAhead},
	{"no deletion", Facts{Write: update, Record: books, Claims: Claims{Config: "b.hcl"}}, goAhead},
}
