package reactors

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// waitingPod is an unschedulable pod that more room would help.
type waitingPod struct {
	pod   *cluster.Pod
	query *placement.Query
}

// patienceEnds is when an autoscaler or a preemption would have served the pod.
func (w waitingPod) patienceEnds() time.Time { return w.pod.PendingSince().Add(roomComesWithin) }

func (w waitingPod) block(view *rule.View) *rule.Block {
	block := rule.Blocked(rule.AwaitingCapacity, "pod %s is waiting for room", w.pod.Key)
	if w.patienceEnds().After(view.Now) {
		block.UntilTime(w.patienceEnds())
	}
	return block
}

// podsThatPausePlans returns the waiting pods that packing must not get in the way of.
//
// A large cluster may never be without Pending pods. If they have waited for long although the cluster has far more
// room than they need, then that room is only scattered, and packing is what gathers it.
func podsThatPausePlans(view *rule.View) []waitingPod {
	waiting := podsWaitingForRoom(view)
	if isShortOfRoom(view, waiting) {
		return waiting
	}
	return slices.DeleteFunc(waiting, func(w waitingPod) bool {
		return !w.patienceEnds().After(view.Now) && !isAwaitedReplacement(view, w.pod)
	})
}

// isShortOfRoom reports whether the pods ask for more than a quarter of what is free of some resource.
func isShortOfRoom(view *rule.View, waiting []waitingPod) bool {
	wanted := map[v1.ResourceName]int64{}
	for _, w := range waiting {
		wanted[v1.ResourceCPU] += w.pod.Requests.CPU
		wanted[v1.ResourceMemory] += w.pod.Requests.Memory
		for name, amount := range w.pod.Requests.Extended {
			wanted[name] += amount
		}
	}
	for name, amount := range wanted {
		var free int64
		for _, node := range view.Nodes() {
			if node.Ready && !node.Cordoned && !node.Virtual {
				taken, allocatable := node.Staying(name)
				free += max(allocatable-taken, 0)
			}
		}
		if amount > free/4 {
			return true
		}
	}
	return false
}

func podsWaitingForRoom(view *rule.View) (waiting []waitingPod) {
	// Like pods share one query and one answer, because each answer takes a scan of all nodes.
	type answer struct {
		waitingPod
		needsRoom bool
	}
	latest := map[*cluster.Template]answer{}
	for _, pod := range view.Unschedulable() {
		if !view.MayBeScheduled(pod) {
			continue
		}
		like, known := latest[pod.Template]
		if !known || pod.Status.LacksRoom != like.pod.Status.LacksRoom || !view.Schedulers.FitAlike(view.Reader, pod, like.pod) {
			query := view.NewQuery(pod)
			like = answer{waitingPod: waitingPod{pod: pod, query: query}, needsRoom: waitsForRoom(view, pod, query)}
			latest[pod.Template] = like
		}
		if like.needsRoom || isAwaitedReplacement(view, pod) {
			waiting = append(waiting, waitingPod{pod: pod, query: like.query})
		}
	}
	return waiting
}

// waitsForRoom is false for an unschedulable pod that no node could take even if it were drained. It is also
// false for a pod that has room, and that the scheduler turned down for some other reason.
func waitsForRoom(view *rule.View, pod *cluster.Pod, query *placement.Query) bool {
	fits := func(node *cluster.Node) bool { return query.Fit(node).Fits() }
	if !pod.Status.LacksRoom && slices.ContainsFunc(view.Nodes(), fits) {
		return false
	}
	return slices.ContainsFunc(view.Nodes(), query.NeedsOnlyRoom)
}

// isAwaitedReplacement reports whether an optional move waits for the pod. If the scheduler turns that pod
// down for any reason, Reflex's prediction was wrong, and consolidation should not go on.
func isAwaitedReplacement(view *rule.View, pod *cluster.Pod) bool {
	move := view.Moves.ReplacedBy(pod)
	return move != nil && move.Optional && !planner.HasStalled(move, view.Now)
}
