package reactors

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// The search would give the same answer to all Pending pods that ask for the same. So they stand in a line, and only
// the first is searched for. Each waits for the one before it, so that serving one pod wakes only the next.

// likePodAhead returns the last of the earlier pods that is in the same line as the pod, or nil.
func (r *makeRoom) likePodAhead(view *rule.View, pod *cluster.Pod, earlier []*cluster.Pod) *cluster.Pod {
	isInLine := func(pod *cluster.Pod) bool {
		return r.checkPendingFor(view, pod) == nil && checkUnserved(view, pod) == nil
	}
	if !isInLine(pod) {
		return nil
	}
	for _, other := range slices.Backward(earlier) {
		if asksForTheSame(view, other, pod) && isInLine(other) {
			return other
		}
	}
	return nil
}

func asksForTheSame(view *rule.View, a, b *cluster.Pod) bool {
	return len(a.PVCs)+len(b.PVCs) == 0 && view.Schedulers.FitAlike(view.Reader, a, b)
}

// waitBehind lasts until the pod ahead may have left the line. If a node is reserved then, it lasts until that is let go.
// That one change wakes the first pod of every line, so they keep their order.
func waitBehind(ahead, pod *cluster.Pod) rule.Wait {
	block := rule.Blocked(rule.NoRoom, "pod %s asks for the same, and comes first", ahead.Key).
		WithRemedy("see reflex explain for that pod").
		Until(cluster.ScaleUpChanged, ahead.Key)
	if !ahead.Interchangeable(pod) {
		// Another pod's anti-affinity may come to tell the two apart.
		block.Eventually(planChanges)
	}
	wait := waitOf(pod, block)
	const holdChanges = cluster.NodeRoleChanged | cluster.NodeRemoved
	wait.WakeOn = holdChanges | cluster.AnyPodChange
	wait.WakeIf = func(view *rule.View, change cluster.Change) bool {
		if !change.Is(holdChanges) {
			return change.ID == ahead.Key && reservedNode(view) == nil
		}
		_, wasGivenUp := restsAfterHoldFor(view, view.Node(change.Node), ahead)
		hasChanged := view.Pod(ahead.Key) != ahead
		return wasGivenUp || hasChanged
	}
	return wait
}
