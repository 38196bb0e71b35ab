package reactors

import (
	"fmt"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// continueHold takes the next step of the plan under way, and lets the node go when that is over.
func (r *makeRoom) continueHold(draft *rule.Draft) {
	view := draft.View
	node := planner.NodeWithClearance(view)
	if node == nil {
		planner.LiftSteering(draft)
		return
	}
	hold := view.Assignment(node)
	letGo := func(assignment cluster.Assignment) {
		draft.Put(node.Name, assignment)
		planner.LiftSteering(draft)
	}
	pod := view.PodByID(hold.Clearance.For.ID())
	if pod == nil || pod.Node != "" || !pod.Live() || !r.Selects(pod.Namespace, pod.Labels) || isServedOtherwise(view, pod, node) {
		letGo(cluster.Assignment{})
		return
	}
	givenUp := cluster.Assignment{Since: view.Now, Clearance: hold.Clearance}
	deadline := hold.Since.Add(r.Timeout.Duration)
	if !deadline.After(view.Now) || !r.covers(view, node) {
		letGo(givenUp)
		return
	}

	progress := planner.Continue(draft, r.goal(pod), node)
	block := progress.Block
	switch progress.Status {
	case planner.Failed:
		letGo(givenUp)
		return
	case planner.Parked:
		// The blocked move has a row of its own. This Wait is there for the deadline, and for the Pending pod.
		block = rule.Blocked(rule.Concurrency, "a move that it needs is blocked").WithRemedy("%s", block.Remedy())
	case planner.Finished:
		switch {
		case !roomIsTaken(view, node, pod):
		case wentToPodAsLarge(node, pod, hold.Since):
			// The moves have served another Pending pod, so this one has its turn again. It keeps its place, as its line
			// would otherwise fall behind pods of lower priority.
			letGo(cluster.Assignment{})
			draft.Add(rule.Revisit{Subject: rule.Subject{Group: pod.Key}})
			return
		default:
			letGo(givenUp)
			return
		}
		block = r.offerRoom(draft, node, pod)
	}
	cause := fmt.Sprintf("room is being made on node %s for pod %s", node.Name, pod.Key)
	draft.Add(rule.Wait{Cause: cause, Block: block.UntilAny(planChanges, nil).UntilTime(deadline)})
}

// isServedOtherwise ignores a nomination of the reserved node, which the scheduler may make while the victims terminate.
func isServedOtherwise(view *rule.View, pod *cluster.Pod, reserved *cluster.Node) bool {
	return pod.Nominated != reserved.Name && checkNoOneElseServes(view, pod) != nil
}

// roomIsTaken reports whether the pod does not fit although all victims are gone.
func roomIsTaken(view *rule.View, node *cluster.Node, pod *cluster.Pod) bool {
	leaving := planner.LeavingVictim(view, view.Assignment(node).Clearance)
	return leaving == nil && !view.DryRun && !view.NewQuery(pod).FitsWithoutSteering(node)
}

// wentToPodAsLarge reports whether a pod that asks for no less than the given one has come to the node since then.
func wentToPodAsLarge(node *cluster.Node, pod *cluster.Pod, since time.Time) bool {
	return slices.ContainsFunc(node.Pods, func(other *cluster.Pod) bool {
		_, boundSince := other.BoundAfter(since)
		isNew := boundSince || other.Created().After(since)
		return isNew && other.Live() && !other.WasRebalanced() && other.Requests.Covers(&pod.Requests)
	})
}

// offerRoom is for when all victims have been evicted. A pod that could not be given the toleration has to take its
// chance with the others, so the taint is then lifted as soon as the room is free.
func (r *makeRoom) offerRoom(draft *rule.Draft, node *cluster.Node, pod *cluster.Pod) *rule.Block {
	view := draft.View
	planner.LiftSteering(draft)
	hold := view.Assignment(view.Node(node.Name))
	leaving := planner.LeavingVictim(view, hold.Clearance)
	hold.Steer = r.Steering && (leaving != nil || pod.MayTolerate(cluster.Reserved))
	draft.Put(node.Name, hold)
	if leaving != nil {
		return planner.AwaitTermination(leaving)
	}
	return rule.Blocked(rule.Concurrency, "the scheduler has yet to bind it").
		WithRemedy("wait for the scheduler; if it takes long, see kubectl describe pod")
}

// reservedNode returns the node that any rule holds for a Pending pod, or nil.
func reservedNode(view *rule.View) *cluster.Node {
	for _, node := range view.Nodes() {
		if reservedFor(node) != nil {
			return node
		}
	}
	return nil
}

// reservedFor returns the Pending pod for which any rule holds the node, or nil.
func reservedFor(node *cluster.Node) *cluster.Pod {
	for _, assignment := range node.Assignments() {
		if assignment.Role == cluster.Reserved {
			return assignment.Clearance.For
		}
	}
	return nil
}
