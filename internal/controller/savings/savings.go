// Package savings counts the nodes that rules have freed, and what those cost.
package savings

import (
	"cmp"

	"github.com/reflex-descheduler/reflex/internal/checkpoint"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller"
	"github.com/reflex-descheduler/reflex/internal/price"
	"github.com/reflex-descheduler/reflex/internal/report"
)

// Totals keeps what dry runs would have freed apart from what has been freed. Only Real is stored.
type Totals struct {
	Real, DryRun checkpoint.Savings
}

// Counter has no key. It is told of each node as that is freed.
type Counter struct {
	env    *controller.Env
	totals Totals
}

// New returns a counter at zero.
func New(env *controller.Env) *Counter { return &Counter{env: env} }

// Totals returns the counts so far.
func (c *Counter) Totals() Totals { return c.totals }

// Restore goes on from the counts of an earlier leader. Counts that cannot be right start again at zero.
func (c *Counter) Restore(stored checkpoint.Savings) {
	if stored.Valid() {
		c.totals.Real = stored
	}
}

// Count adds a node that a rule has emptied, at the node's price now, and reports it.
func (c *Counter) Count(r *controller.Rule, node *cluster.Node) {
	cost := cmp.Or(price.ArgsOf(r.Reactor), &price.Args{}).Of(r.View, node)
	if r.DryRun {
		c.totals.DryRun = with(c.totals.DryRun, cost)
	} else {
		c.totals.Real = with(c.totals.Real, cost)
		c.env.Unsaved.Raise()
	}
	c.env.Reporter.Emptied(report.FreedNode{Name: node.Name, Allocatable: node.Allocatable, Price: cost, DryRun: r.DryRun})
}

func with(savings checkpoint.Savings, cost price.Price) checkpoint.Savings {
	savings.Nodes++
	if cost.Estimated {
		savings.EstimatedHourly += cost.Hourly
	} else {
		savings.KnownHourly += cost.Hourly
	}
	return savings
}
