package config

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

func TestIdentify(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, defaultPath), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	at := func(host, dir, inRepo string) store.Owner {
		return store.Owner{Name: defaultPath, Host: host, Dir: dir, InRepo: inRepo}
	}
	type counts = map[store.Owner]int
	me, sibling := at("here", "/new", "infra"), store.Owner{Name: "b.hcl", Host: "here", Dir: "/new", InRepo: "infra"}
	gone, stillThere, runner, otherDir := at("here", dir+"/old", ""), at("here", dir, ""), at("runner", "/w", "infra"), at("runner", "/w", "prod")
	for name, c := range map[string]struct {
		declared counts
		want     reconcile.Identity
	}{
		"a new state":                       {nil, reconcile.Identity{Is: me, Alone: true}},
		"another name":                      {counts{sibling: 3}, reconcile.Identity{Is: me}},
		"moved":                             {counts{gone: 1}, reconcile.Identity{Is: me, Was: gone, Alone: true}},
		"another whose checkout has gone":   {counts{gone: 0}, reconcile.Identity{Is: me}},
		"another that has been removed":     {counts{gone: 0, me: 1}, reconcile.Identity{Is: me}},
		"another that gave it a block":      {counts{stillThere: 1}, reconcile.Identity{Is: me}},
		"the same on another host":          {counts{runner: 1}, reconcile.Identity{Is: runner, Was: me, Alone: true}},
		"another on another host":           {counts{runner: 0}, reconcile.Identity{Is: me}},
		"another host that gave it a block": {counts{runner: 1, me: 4}, reconcile.Identity{Is: me}},
		"another in the repository":         {counts{otherDir: 2}, reconcile.Identity{Is: me}},
		"two that it might be":              {counts{gone: 1, runner: 1}, reconcile.Identity{Is: me}},
	} {
		if got := (home{Owner: me}).identify(c.declared); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}
