package guard

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/memory"
)

// Spending is how much of one of the policy's limits is used up in its window.
type Spending struct {
	Arg string
	// Of is the node or namespace, for a limit that is of each.
	Of         string
	Spent, Max int
}

// Spending has the total limit, and each other that has been drawn on.
func (g *Guard) Spending(now time.Time) (all []Spending) {
	for _, l := range g.limits {
		if l.scope == memory.Total {
			spent, _ := g.ledger.spent(account{scope: l.scope}, g.window, now)
			all = append(all, Spending{Arg: l.arg, Spent: min(spent, l.max), Max: l.max})
			continue
		}
		for a := range g.ledger.accounts {
			if a.scope != l.scope {
				continue
			}
			if spent, _ := g.ledger.spent(a, g.window, now); spent > 0 {
				all = append(all, Spending{l.arg, a.name, min(spent, l.max), l.max})
			}
		}
	}
	return all
}
