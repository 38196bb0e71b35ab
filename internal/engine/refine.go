package engine

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// refinement is a reservation to look at again, in the routine lane, so that no
// eviction waits for the scoring.
type refinement struct {
	move *moves.Move
	// ifLost leaves a reservation where it is as long as it still fits.
	ifLost bool
}

func (e *Engine) refineLater(r refinement) {
	if !slices.Contains(e.unrefined, r) {
		e.unrefined = append(e.unrefined, r)
		e.queue.Add(rule.Key{Rule: refineTask}, rule.Routine)
	}
}

// watchReservations notices when a node may no longer have the room reserved on it.
func (e *Engine) watchReservations(change cluster.Change) {
	crowded := change.Is(cluster.PlacementChanged) && !change.Pod.Assumed && !change.Pod.Leaving()
	if change.Node == "" || !crowded && !change.Is(cluster.AnyNodeChange) {
		return
	}
	for _, move := range e.moves.ReservedOn(change.Node) {
		if move.Phase() != moves.DryRun {
			e.refineLater(refinement{move: move, ifLost: true})
		}
	}
}

func (e *Engine) refineNext() {
	if len(e.unrefined) == 0 {
		return
	}
	next := e.unrefined[0]
	if e.unrefined = slices.Delete(e.unrefined, 0, 1); len(e.unrefined) > 0 {
		e.queue.Add(rule.Key{Rule: refineTask}, rule.Routine)
	}
	e.guard.Refine(e.view(), next.move, next.ifLost)
}
