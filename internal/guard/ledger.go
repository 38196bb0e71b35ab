package guard

import (
	"maps"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
)

// ledger counts evictions in sliding windows.
type ledger struct {
	// keep has, for each scope that something limits, its longest window.
	keep     map[memory.Scope]time.Duration
	accounts map[account]memory.Tally
	// unplaced counts against every account but those of churn.
	unplaced memory.Tally
	// sweepAt is the number of accounts at which the idle ones are dropped.
	sweepAt int
}

type account struct {
	scope memory.Scope
	name  string
}

func (l *ledger) track(scope memory.Scope, window time.Duration) {
	l.keep[scope] = max(l.keep[scope], window)
}

// spent counts an account's evictions within a window, and returns when that next
// drops.
func (l *ledger) spent(a account, window time.Duration, now time.Time) (count int, drops time.Time) {
	tallies := []memory.Tally{l.accounts[a], l.unplaced}
	if a.scope == memory.Churn {
		tallies = tallies[:1]
	}
	for _, tally := range tallies {
		if tally = tally.After(now.Add(-window)); len(tally) == 0 {
			continue
		}
		count += min(tally.Sum(), memory.Everything-count)
		drops = cluster.Earliest(drops, tally[0].At.Add(window))
	}
	return count, drops
}

func (l *ledger) charge(a account, now time.Time) {
	if keep, tracked := l.keep[a.scope]; tracked {
		l.accounts[a] = l.accounts[a].After(now.Add(-keep)).With(now, 1)
	}
	if len(l.accounts) > l.sweepAt {
		l.sweep(now)
	}
}

func (l *ledger) refund(a account, charged time.Time) {
	if l.accounts[a] = l.accounts[a].Without(charged); len(l.accounts[a]) == 0 {
		delete(l.accounts, a)
	}
}

func (l *ledger) sweep(now time.Time) {
	for a, tally := range l.accounts {
		if l.accounts[a] = tally.After(now.Add(-l.keep[a.scope])); len(l.accounts[a]) == 0 {
			delete(l.accounts, a)
		}
	}
	l.unplaced = l.unplaced.After(now.Add(-slices.Max(slices.Collect(maps.Values(l.keep)))))
	l.sweepAt = 2*len(l.accounts) + 64
}
