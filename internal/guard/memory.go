package guard

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// credit keeps a crash loop from multiplying the limits. Evictions are stored as
// made, a block at a time, before they are.
type credit struct {
	// block is 0 where no limit is configured.
	block int
	// storing says that the state is being stored at all.
	storing bool
	// spent counts the evictions decided, and covered how many the stored state
	// accounts for.
	spent, covered int
}

// allow keeps the block a small part of a limit, since a crash forfeits it.
func (c *credit) allow(limit int) {
	const largest = 32
	c.block = min(cmp.Or(c.block, largest), max(limit/5, 1))
}

func (r *review) onRecord() *rule.Block {
	if r.dryRun || !r.Starved() {
		return nil
	}
	return rule.Blocked(rule.Unrecorded, "its share of the limits has yet to be stored").UntilAny(cluster.StateStored, nil)
}

// Starved reports whether the next eviction has to wait for the state to be stored.
func (g *Guard) Starved() bool {
	return g.credit.storing && g.credit.block > 0 && g.credit.spent >= g.credit.covered
}

// SetStoring says whether the state is being stored.
func (g *Guard) SetStoring(storing bool) { g.credit.storing = storing }

// Recall takes over the counts and back-offs of a stored state.
func (g *Guard) Recall(d *memory.Document, now time.Time) {
	g.ledger.unplaced = d.Unplaced
	if d.Advance > 0 {
		g.ledger.unplaced = d.Unplaced.With(now, d.Advance)
	}
	for _, a := range d.Accounts {
		g.ledger.accounts[account{a.Scope, a.Name}] = a.Tally
	}
	for _, b := range d.BackOffs {
		// An earlier release stored these values at their full length.
		resets := strings.Split(b.Reset, "\n")
		for i := range resets {
			resets[i] = cluster.Shorten(resets[i])
		}
		b.Reset = strings.Join(resets, "\n")
		g.backOffs[backOffKey{b.Workload, b.Strategy}] = b
	}
}

// Describe fills in the guard's part of a document, and returns what to call once
// that is stored.
func (g *Guard) Describe(d *memory.Document, last bool) (stored func()) {
	g.ledger.sweep(d.Written)
	g.forgetOldBackOffs(d.Written)
	d.Unplaced, d.BackOffs = slices.Clone(g.ledger.unplaced), slices.Collect(maps.Values(g.backOffs))
	for a, tally := range g.ledger.accounts {
		d.Accounts = append(d.Accounts, memory.Account{Scope: a.scope, Name: a.name, Tally: slices.Clone(tally)})
	}
	if !last {
		d.Advance = g.credit.block
	}
	covered := g.credit.spent + d.Advance
	return func() { g.credit.covered = covered }
}

// EndPass forgets the evictions of a single pass, which has the policy's limits to
// itself.
func (g *Guard) EndPass() {
	for _, l := range g.limits {
		if l.scope != memory.Namespace || !g.limitsNamespaces {
			maps.DeleteFunc(g.ledger.accounts, func(a account, _ memory.Tally) bool { return a.scope == l.scope })
		}
	}
}
