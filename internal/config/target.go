package config

import (
	"context"
	"fmt"
	"slices"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/store"
)

// scopeOf keeps a pass to what its config owns, and to where its command is aimed.
func scopeOf(declared Declaration, pool *awsclient.Pool) reconcile.Scope {
	t := target{pool: pool, module: newModule("")}
	var scope reconcile.Scope
	if c, ok := declared.(*Config); ok {
		t.module, t.instances, scope.Identify = c.module, c.instances, c.home.identify
	}
	scope.Elsewhere = t.elsewhere
	return scope
}

// target is where a command is aimed.
type target struct {
	pool      *awsclient.Pool
	module    *module
	instances []*instance
}

// elsewhere implements [reconcile.Scope.Elsewhere].
func (t target) elsewhere(ctx context.Context, rec *store.Record, dropped bool) (string, error) {
	aim, successor := t.aimOf(rec)
	if why := t.otherVariable(rec, successor != nil, dropped); why != "" {
		return why, nil
	}
	if aim.Region {
		cfg, err := t.pool.Config(ctx, awsclient.Identity{Profile: aim.Profile})
		switch {
		case err != nil:
			return "", err
		case cfg.Region == "":
			return fmt.Sprintf("it is in %s, and this command has no region; add --region %[1]s", rec.Key.Region), nil
		case cfg.Region != rec.Key.Region:
			return fmt.Sprintf("it is in %s, and this command is aimed at %s", rec.Key.Region, cfg.Region), nil
		}
	}
	if !aim.Account {
		return "", nil
	}
	session, err := t.pool.Session(ctx, awsclient.Identity{Region: rec.Key.Region})
	if err != nil || session.Account == rec.Key.Account {
		return "", err
	}
	return fmt.Sprintf("it is in account %s, and this command is aimed at %s", rec.Key.Account, session.Account), nil
}

// aimOf returns what of the record's key a command must match, and the instance that has its address now.
// A record that does not say is taken to have had it all from the command, unless the config spells out a move.
func (t target) aimOf(rec *store.Record) (aim store.Aim, successor *instance) {
	if aim = (store.Aim{Account: true, Region: true}); rec.Aim != nil {
		aim = *rec.Aim
	}
	i := slices.IndexFunc(t.instances, func(in *instance) bool { return in.address == rec.Address })
	if i < 0 || rec.Standalone {
		return aim, nil
	}
	now := t.instances[i].aim(nil)
	if rec.Aim == nil {
		aim = *now
	}
	aim.Account = aim.Account && (!aim.Checked || now.Account && !now.Checked)
	return aim, t.instances[i]
}

// otherVariable names one that the record's key was made from, and that may have another value in this command.
// An instance that has only dropped out of a for_each is not placed by that.
func (t target) otherVariable(rec *store.Record, succeeded, dropped bool) string {
	matters := func(v store.Variable) bool { return !v.Listed || succeeded || !dropped }
	if rec.Aim == nil {
		i := slices.IndexFunc(t.module.blocks, func(b *block) bool { return b.name == addr.Block(rec.Address) })
		if i < 0 || rec.Standalone {
			return ""
		}
		for _, v := range t.module.keyVariables(t.module.blocks[i]) {
			if matters(v) {
				return "its name or place comes from var." + v.Name + ", and its record is too old to say which value that had"
			}
		}
		return ""
	}
	for _, was := range rec.Aim.Variables {
		now, known := t.module.valueOf(was.Name)
		switch gone := t.module.variables[was.Name] == nil; {
		case !matters(was):
		case known && now.Hash != was.Hash && (now.Given || was.Given):
			return "its name or place came from var." + was.Name + ", which has another value in this command"
		case gone && was.Given && succeeded:
			return "its name or place came from var." + was.Name + ", which the config no longer has"
		}
	}
	return ""
}

// AimedAway says how a command's variables, or its profile if that was given, point away from a record. cfg may be nil.
func AimedAway(ctx context.Context, pool *awsclient.Pool, cfg *Config, rec *store.Record, profileGiven bool) (string, error) {
	if rec.Aim == nil {
		return "", nil
	}
	t, asked := target{pool: pool, module: newModule("")}, *rec
	asked.Aim = &store.Aim{Account: rec.Aim.Account && profileGiven}
	if cfg != nil {
		t.module = cfg.module
		asked.Aim.Variables = slices.DeleteFunc(slices.Clone(rec.Aim.Variables), func(was store.Variable) bool {
			now, _ := t.module.valueOf(was.Name)
			return !now.Given
		})
	}
	return t.elsewhere(ctx, &asked, true)
}
