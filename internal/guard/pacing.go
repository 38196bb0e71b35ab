package guard

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// paced lets a tenth of a workload, rounded up, be on the move at once. Pods that
// are not Ready count apart, so that they never hold up the others. With
// maxMigratingPerWorkload, all count together against that.
func (r *review) paced() *rule.Block {
	if !r.move.Replaced {
		return nil
	}
	replicas, own := r.view.Replicas(r.workload), r.evictor.Budgets.PerWorkload
	slots := max((replicas+9)/10, 1)
	if own != nil {
		slots = own.Of(replicas)
	}
	held, stuck := 0, 0
	for _, move := range r.workload.Moves() {
		ready, unready := move.Slots()
		holds := min(ready+unready, 1)
		switch {
		case move == r.workload.Answered(r.Pod) && !move.Asked():
			holds = 0 // moving a replacement on takes no further pod away
		case replacement.HeldUpBy(r.view.State, move, r.Pod):
			holds = 0 // that move cannot end before this pod is mended
		case own != nil:
		case r.Pod.Ready:
			holds = ready
		default:
			holds = unready
		}
		if held += holds; move.Overdue() {
			stuck += holds
		}
	}
	switch {
	case held < slots || own != nil && !own.Limited():
		return nil
	case stuck >= slots:
		return r.untilWorkloadChanges(rule.Blocked(rule.Stuck, "%v moves %d at a time, and a replacement is overdue", r.workload.Ref, slots))
	}
	return r.untilWorkloadChanges(rule.Blocked(rule.Paced, "%v moves %d at a time, and a replacement is not available yet", r.workload.Ref, slots))
}

// enoughAvailable lets through what makes no further pod unavailable.
func (r *review) enoughAvailable() *rule.Block {
	share := r.evictor.Budgets.Unavailable
	if !r.move.Replaced || !share.Limited() || !r.Pod.Ready || r.move.Method == cluster.Surge {
		return nil
	}
	replicas := r.view.Replicas(r.workload)
	warming, nextAvailable := r.view.Warming(r.workload)
	unavailable := replicas - r.workload.Ready() + warming
	if unavailable >= share.Of(replicas) {
		block := rule.Blocked(rule.TooFewReady, "%d replicas of %v are unavailable, and maxUnavailablePerWorkload is %d",
			unavailable, r.workload.Ref, share.Of(replicas))
		return r.untilWorkloadChanges(block).UntilTime(nextAvailable)
	}
	return nil
}

func (r *review) expectedReplicas() *rule.Block {
	budgets := &r.evictor.Budgets
	if !r.move.Replaced || !budgets.CheckReplicas || r.Pod.Marks.Evict || r.move.Method == cluster.Surge {
		return nil
	}
	replicas := r.view.Replicas(r.workload)
	allAtOnce := budgets.Unavailable.Limited() && budgets.Unavailable.Of(replicas) == replicas ||
		budgets.PerWorkload != nil && budgets.PerWorkload.Limited() && budgets.PerWorkload.Of(replicas) == replicas
	if replicas > 1 && !allAtOnce {
		return nil
	}
	return r.untilWorkloadChanges(rule.Blocked(rule.TooFewReplicas,
		"all of the %d replicas of %v could be down at once; see skipCheckExpectedReplicas", replicas, r.workload.Ref))
}

// fewInFlight counts the moves of every profile, but none that is overdue.
func (r *review) fewInFlight() *rule.Block {
	budgets := &r.evictor.Budgets
	for _, c := range []struct {
		arg    string
		max    int
		counts func(*cluster.Move) bool
	}{
		{"maxMigratingGlobally", budgets.Total, func(*cluster.Move) bool { return true }},
		{"maxMigratingPerNamespace", budgets.PerNamespace, func(m *cluster.Move) bool { return m.Victim.Namespace == r.Pod.Namespace }},
		{"maxMigratingPerNode", budgets.PerNode, func(m *cluster.Move) bool { return m.From == r.node.Name }},
	} {
		if c.max == 0 {
			continue
		}
		inFlight := 0
		for _, move := range r.view.Moves() {
			if !move.Overdue() && !move.Rehearsed() && c.counts(move) {
				inFlight++
			}
		}
		if inFlight >= c.max {
			return rule.Blocked(rule.Concurrency, "%s of %d is reached", c.arg, c.max).
				UntilAny(cluster.MoveEnded|cluster.MoveOverdue, func(change cluster.Change) bool { return c.counts(change.Move) })
		}
	}
	return nil
}
