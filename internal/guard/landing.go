package guard

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// landsWell lets an optional move go only if some node of its landing helps and
// none does harm. It is not enough that a good node has room, since the choice
// is the scheduler's.
func (r *review) landsWell(query *placement.Query) *rule.Block {
	if block := r.synced(cluster.KindService); block != nil {
		return block
	}
	landing := query.Landing()
	for _, node := range landing {
		if r.harms(node) {
			return r.badLanding(query, node)
		}
	}
	node, misfits := query.First(landing, r.suits(query))
	if node == nil {
		block := r.badLanding(query, landing[0])
		for _, rival := range misfits.Rivals {
			block.Until(cluster.AnyPodChange, rival.Key)
		}
		return block
	}
	r.move.To = node.Name
	return nil
}

func (r *review) harms(node *cluster.Node) bool {
	if node == r.node || node.Virtual || node.Retiring {
		return true
	}
	return r.Helps != nil && !r.Helps(node) && (r.Harmless == nil || !r.Harmless(node))
}

// Any pod anywhere can tip the scores, so most changes wake the move only lazily.
func (r *review) badLanding(query *placement.Query, node *cluster.Node) *rule.Block {
	why := "is needed by Pending pods"
	if misfit := r.suits(query)(node); !misfit.Fits() {
		why = misfit.Of(1)
	}
	block := rule.Blocked(rule.BadLanding, "the scheduler could put it on %s, which %s", node.Name, why)
	return r.untilOwnersChange(block).Until(cluster.AnyNodeChange, node.Name).Eventually(placement.LandingChanges)
}

// Refine moves the reservation of a required move from the first node that had
// room to where the scheduler is likely to put the replacement.
func Refine(view *rule.View, move *cluster.Move) {
	view.Redirect(move, func() string {
		query := view.Ask(move.Victim)
		landing := query.Landing()
		for _, node := range landing {
			if node.Name == move.To {
				return move.To
			}
		}
		if node, _ := query.First(landing, query.Fit); node != nil {
			return node.Name
		}
		return move.To
	})
}
