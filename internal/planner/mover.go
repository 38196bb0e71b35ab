package planner

import (
	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Status says how far a plan has come in one call of React.
type Status uint8

const (
	// Moved means that the pod's eviction is in the draft.
	Moved Status = iota
	// Parked means that the guard holds the eviction back. It is in the draft, and wakes the rule by itself.
	Parked
	// Waiting means that the plan goes on once the Block is lifted.
	Waiting
	// Failed means that the plan cannot be finished, and the Block says why.
	Failed
	// Finished means that all of the plan's pods have been evicted, and their replacements are bound.
	Finished
)

// Progress is a Status with its reason. Block is nil for Moved and Finished.
type Progress struct {
	Status Status
	Block  *rule.Block
}

// mover adds the moves of a route to a draft. Its model has to read that draft's View. It looks at the taints of all
// nodes only once, so it cannot be used after a node's assignment has changed.
type mover struct {
	draft *rule.Draft
	model *model
	route *binpack.Route
	// taintsAreInUse is true while a replacement, or a move that the guard holds back, relies on the taints as they are.
	taintsAreInUse bool
	// awaitsTaints, if set, says which taint the watch has yet to show. lagging are the laggingNodes.
	awaitsTaints *rule.Block
	lagging      []string
}

func newMover(draft *rule.Draft, m *model, route *binpack.Route) *mover {
	return &mover{
		draft:        draft,
		model:        m,
		route:        route,
		awaitsTaints: checkTaintsShown(draft.View, m.goal),
		lagging:      laggingNodes(draft.View, m.goal),
	}
}

// move steers the pod's replacement, and once the taints are in place, evicts the pod.
func (v *mover) move(pod *binpack.Pod) Progress {
	if v.awaitsTaints != nil {
		return Progress{Status: Waiting, Block: v.awaitsTaints}
	}
	view := v.draft.View
	t := newTrialSyncing(view, v.model.goal, v.lagging)
	steering := newSteering(t, v.model, v.route, pod)
	_, block := steering.run()
	changed := t.differsFrom(view)
	switch {
	case v.taintsAreInUse && (block != nil || len(changed) > 0):
		block = rule.Blocked(rule.Concurrency, "pod %s waits for the moves before it", steering.step.Pod.Key).
			WithRemedy("wait for those moves")
		return Progress{Status: Waiting, Block: block}
	case block != nil:
		return Progress{Status: Failed, Block: block}
	case len(changed) > 0:
		t.applyTo(v.draft)
		return Progress{Status: Waiting, Block: rule.Blocked(rule.Steering, "the taints of node %s are about to change", changed[0])}
	}

	v.taintsAreInUse = true
	block = v.draft.Try(steering.step)
	if block != nil {
		return Progress{Status: Parked, Block: block}
	}
	destination := v.route.DestinationOf(pod)
	if move := view.Moves.Of(steering.step.Pod); move != nil && move.To != "" {
		destination = v.model.nodeNamed(move.To)
	}
	stillRouted := v.route.Advance(pod, destination)
	if !stillRouted {
		return Progress{Status: Waiting, Block: rule.Blocked(rule.Concurrency, "pod %s has just been evicted", steering.step.Pod.Key)}
	}
	return Progress{Status: Moved}
}
