package reconcile

import (
	"sync"

	"github.com/restack/restack/store"
)

// Tenure is the time for which a long-lived process has had one config. Give
// all its passes the same one, and a new one after each load. Its passes then
// leave alone what another config has taken over since, so that yesterday's
// config does not fight today's. The zero value is ready.
type Tenure struct {
	once sync.Once
	// found holds each record's author when the tenure began.
	found map[store.Key]store.Author
}

func (tenure *Tenure) begin(snapshot *store.Snapshot) {
	tenure.once.Do(func() {
		tenure.found = map[store.Key]store.Author{}
		for key, c := range snapshot.Controls {
			tenure.found[key] = c.Pruned
		}
		for key, rec := range snapshot.Records {
			tenure.found[key] = rec.Author
		}
	})
}

// sign returns the name under which a config is stored, or "" for no config.
func (e *Engine) sign(config string) string {
	if config == "" {
		return ""
	}
	return e.state.Hash(config)
}

func authorOf(rec *store.Record, c store.Control) store.Author {
	if rec.Version() == "" {
		return c.Pruned
	}
	return rec.Author
}

// takenOver compares turns and not times, so no clock is trusted.
func (p *pass) takenOver(key store.Key, a store.Author) bool {
	return p.Tenure != nil && a.Config != "" && a.Config != p.author && a != p.Tenure.found[key]
}

// succeed returns a, once config has written what it is the author of.
func succeed(a store.Author, config string) store.Author {
	if config == "" || a.Config == config {
		return a
	}
	return store.Author{Config: config, Turn: a.Turn + 1}
}
