package guard

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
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
		return block.UntilTime(misfits.Lapses)
	}
	r.move.To = node.Name
	return nil
}

func (r *review) harms(node *cluster.Node) bool {
	if node == r.node || node.Virtual || node.Retiring || r.Opposed != nil && r.Opposed(node) != nil {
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
	if r.LandingAdvice != "" {
		block.Detail += "; " + r.LandingAdvice
	}
	return block.Until(cluster.AnyNodeChange, node.Name).Eventually(placement.LandingChanges)
}

// Refine moves a reservation to where the scheduler is likely to put the
// replacement, or gives it up if no node has room any more. With ifLost it leaves
// one alone that still fits.
func (g *Guard) Refine(view *rule.View, move *moves.Move, ifLost bool) {
	g.moves.Redirect(move, func() string {
		query, held := ask(view, move), view.Node(move.To)
		for _, query := range []*placement.Query{query, query.OnceGone()} {
			if ifLost && held != nil && query.Fit(held).Fits() {
				return move.To
			}
			landing := query.Landing()
			if slices.Contains(landing, held) {
				return move.To
			}
			if node, _ := query.First(landing, query.Fit); node != nil {
				return node.Name
			}
			if held != nil && query.Fit(held).Fits() {
				return move.To
			}
			if len(landing) > 0 {
				return landing[0].Name
			}
		}
		return ""
	})
}
