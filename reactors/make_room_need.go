package reactors

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// roomComesWithin is how long a Pending pod counts on room that is on its way: a node that is starting, or one on which
// pods are terminating. Either may never arrive.
const roomComesWithin = 10 * time.Minute

// checkNeedsRoom returns why no pod should be moved for a Pending pod, or nil.
func checkNeedsRoom(view *rule.View, pod *cluster.Pod) *rule.Block {
	if block := checkUnserved(view, pod); block != nil {
		return block
	}
	query := view.NewQuery(pod)
	if query.Unknown != "" {
		return rule.Blocked(rule.UnknownFit, "where it could run is unknown: %s", query.Unknown).
			WithRemedy("see kubectl describe pod for what the scheduler says")
	}
	if !view.MayBeScheduled(pod) {
		return rule.Blocked(rule.UnknownFit, "it waits for a volume, and not for room").WithRemedy("see kubectl describe pod and pvc")
	}
	for _, node := range view.Nodes() {
		if query.FitsWithoutSteering(node) {
			return rule.Blocked(rule.UnknownFit, "it seems to fit on node %s, so moving pods would not help", node.Name).
				WithRemedy("wait for the scheduler to try again; if the pod stays Pending, see kubectl describe pod")
		}
	}
	return checkNoRoomOnItsWay(view, pod, query)
}

// checkUnserved blocks if something else is seeing to the pod, or if room has just been held for it in vain.
func checkUnserved(view *rule.View, pod *cluster.Pod) *rule.Block {
	if block := checkNoOneElseServes(view, pod); block != nil {
		return block
	}
	for _, node := range view.Nodes() {
		if until, resting := restsAfterHoldFor(view, node, pod); resting {
			return rule.Blocked(rule.Cooldown, "the attempt to make room for it on node %s has been given up", node.Name).
				WithRemedy("wait %v for the next attempt, or delete the pod so that a new one is created", restAfterHold).
				UntilTime(until)
		}
	}
	return nil
}

func checkNoOneElseServes(view *rule.View, pod *cluster.Pod) *rule.Block {
	if pod.Nominated != "" {
		return rule.Blocked(rule.AwaitingCapacity, "the scheduler has nominated node %s for it", pod.Nominated).
			WithRemedy("wait for the preemption to end")
	}
	if by, until, awaits := view.AwaitsScaleUp(pod, view.Now); awaits {
		return rule.Blocked(rule.AwaitingCapacity, "%s is adding a node for it", by).WithRemedy("wait for that node").UntilTime(until)
	}
	return nil
}

// restsUntil reports whether a hold on the node was given up a short while ago. Such a node keeps its Clearance, with no role.
func restsUntil(view *rule.View, node *cluster.Node) (until time.Time, resting bool) {
	assignment := view.Assignment(node)
	if assignment.Role != cluster.NoRole || assignment.Clearance == nil {
		return time.Time{}, false
	}
	until = assignment.Since.Add(restAfterHold)
	return until, until.After(view.Now)
}

// restsAfterHoldFor is restsUntil for a hold that was for the given pod.
func restsAfterHoldFor(view *rule.View, node *cluster.Node, pod *cluster.Pod) (until time.Time, resting bool) {
	until, resting = restsUntil(view, node)
	return until, resting && view.Assignment(node).Clearance.For.Same(pod)
}

func checkNoRoomOnItsWay(view *rule.View, pod *cluster.Pod, query *placement.Query) *rule.Block {
	for _, node := range view.Nodes() {
		startsBy := node.Created().Add(roomComesWithin)
		if startsBy.After(view.Now) && query.FitsOnceStarted(node) {
			return rule.Blocked(rule.AwaitingCapacity, "node %s is starting, and has room for it", node.Name).
				WithRemedy("wait for that node").
				UntilTime(startsBy)
		}
	}
	if room := roomBeingVacated(view, pod); room != nil {
		return rule.Blocked(rule.AwaitingCapacity, "it will fit on node %s once the pods that are leaving it are gone", room.Node).
			WithRemedy("wait for those pods to terminate").
			UntilTime(view.Now.Add(roomComesWithin))
	}
	return nil
}

// roomBeingVacated returns a node on which the pod fits once some terminating pods are gone, with those pods, or nil.
func roomBeingVacated(view *rule.View, pod *cluster.Pod) *rule.Room {
	patience := pod.PendingSince().Add(roomComesWithin)
	// A pod that Reflex has evicted is known to be on its way out, however long the Pending pod has waited.
	isGoing := func(other *cluster.Pod) bool {
		move := view.Moves.Of(other)
		evictedLately := move != nil && move.Started.Add(roomComesWithin).After(view.Now)
		return other.Leaving() && !other.Finished() && (evictedLately || patience.After(view.Now))
	}
	for _, node := range view.Nodes() {
		staying, _ := node.Staying(v1.ResourcePods)
		if staying == node.Running || !slices.ContainsFunc(node.Pods, isGoing) {
			continue
		}
		room := &rule.Room{Node: node.Name}
		fork := view.WhatIf()
		for _, other := range node.Pods {
			if isGoing(other) {
				fork.RemovePod(other)
				room.Moves = append(room.Moves, rule.PlannedMove{Pod: other})
			}
		}
		if view.On(fork).NewQuery(pod).FitsWithoutSteering(fork.Node(node.Name)) {
			return room
		}
	}
	return nil
}
