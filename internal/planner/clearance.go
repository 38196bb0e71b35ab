package planner

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// NodeWithClearance returns the node on which the rule keeps a plan under way, or nil. A rule has one at a time.
func NodeWithClearance(view *rule.View) *cluster.Node {
	for _, node := range view.Nodes() {
		if assignment := view.Assignment(node); assignment.Clearance != nil && assignment.Role != cluster.NoRole {
			return node
		}
	}
	return nil
}

func clearanceOf(moves []rule.PlannedMove, pending *cluster.Pod) *cluster.Clearance {
	clearance := &cluster.Clearance{For: pending}
	for _, move := range moves {
		clearance.Moves = append(clearance.Moves, cluster.ClearanceMove{Victim: move.Pod.ID(), To: move.To})
	}
	return clearance
}

// Continue takes the next step of the Clearance that the node has. Its pods move one at a time, each once the last
// replacement is bound, and the room that it needs is free.
func Continue(draft *rule.Draft, goal *Goal, node *cluster.Node) Progress {
	view := draft.View
	assignment := view.Assignment(node)
	clearance := assignment.Clearance
	if block := checkNoneStranded(view, clearance); block != nil {
		return Progress{Status: Failed, Block: block}
	}
	if unbound := unboundMoves(view); len(unbound) > 0 {
		return Progress{Status: Waiting, Block: awaitBinding(unbound[0])}
	}
	remaining, leaving := victimsOf(view, clearance)
	if len(remaining) == 0 || hasEnoughRoom(view, clearance.For, node, leaving) {
		return Progress{Status: Finished}
	}
	if block := checkFitsNowhere(view, clearance.For); block != nil {
		return Progress{Status: Waiting, Block: block}
	}

	m, route := routeClearance(view, goal, node, remaining, leaving)
	if route == nil {
		return Progress{Status: Failed, Block: goal.noRoomBlock(remaining[0])}
	}
	pods := binpack.PodsOf(route.Moves())[:len(remaining)]
	mayRecover := func(block *rule.Block) bool { return block.Reason.Is(rule.MayRecover) }
	if block := checkMovable(m, pods, mayRecover); block != nil {
		return Progress{Status: Failed, Block: block}
	}
	// If a later pod never gets to move, then moving this one would be in vain.
	later := slices.DeleteFunc(slices.Clone(pods[1:]), func(pod *binpack.Pod) bool { return isSiblingMoving(view, m.victimOf(pod)) })
	if block := checkMovable(m, later, nil); block != nil {
		return Progress{Status: Waiting, Block: block}
	}
	if m.hold != nil {
		// The node is not tainted for as long as a victim has to go there.
		assignment.Steer = goal.Steering && !m.hold.swaps
		draft.Put(node.Name, assignment)
	}

	destination := m.nodeOf(route.DestinationOf(pods[0])).Name
	inTheWay := slices.IndexFunc(leaving, func(pod *cluster.Pod) bool { return pod.Node == destination })
	if inTheWay >= 0 {
		return Progress{Status: Waiting, Block: AwaitTermination(leaving[inTheWay])}
	}
	progress := newMover(draft, m, route).move(pods[0])
	switch {
	case progress.Status == Failed && len(leaving) > 0:
		return Progress{Status: Waiting, Block: AwaitTermination(leaving[0])}
	case progress.Status == Moved:
		// The rules give up on a plan that has stood still for too long, however many moves it has.
		assignment = view.Assignment(view.Node(node.Name))
		assignment.Since = view.Now
		draft.Put(node.Name, assignment)
		return Continue(draft, goal, view.Node(node.Name))
	}
	return progress
}

// checkNoneStranded blocks if the replacement of one of the plan's victims has found no node. It may then need its old
// room back.
func checkNoneStranded(view *rule.View, clearance *cluster.Clearance) *rule.Block {
	refused := sets.New[*moves.Move]()
	for _, pod := range view.Unschedulable() {
		refused.Insert(view.Moves.ReplacedBy(pod))
	}
	for _, move := range view.Moves.All() {
		isOfPlan := slices.ContainsFunc(clearance.Moves, func(planned cluster.ClearanceMove) bool { return planned.Victim == move.Victim.ID() })
		if isOfPlan && AwaitsBinding(move) && (refused.Has(move) || HasStalled(move, view.Now)) {
			return rule.Blocked(rule.Stuck, "the replacement of pod %s has found no node", move.Victim.Key)
		}
	}
	return nil
}

// hasEnoughRoom reports whether the Pending pod, which may be nil, fits on the node once the leaving pods are gone.
// That can be so before the plan's last move, if other pods have ended meanwhile.
func hasEnoughRoom(view *rule.View, pending *cluster.Pod, node *cluster.Node, leaving []*cluster.Pod) bool {
	if pending == nil {
		return false
	}
	fork := view.WhatIf()
	for _, pod := range leaving {
		fork.RemovePod(pod)
	}
	return view.On(fork).NewQuery(pending).FitsWithoutSteering(fork.Node(node.Name))
}

// checkFitsNowhere blocks if the scheduler could bind the Pending pod, which may be nil, with no further move.
func checkFitsNowhere(view *rule.View, pending *cluster.Pod) *rule.Block {
	if pending == nil {
		return nil
	}
	query := view.NewQuery(pending)
	for _, node := range view.Nodes() {
		if query.Fit(node).Fits() {
			return rule.Blocked(rule.Concurrency, "it now seems to fit on node %s", node.Name).
				WithRemedy("wait for the scheduler; if it takes long, see kubectl describe pod")
		}
	}
	return nil
}

// isSiblingMoving reports whether the pod's workload has a move in flight, whose end may well free the pod.
func isSiblingMoving(view *rule.View, pod *cluster.Pod) bool {
	return pod.Workload != nil && slices.ContainsFunc(view.Moves.All(), func(move *moves.Move) bool {
		return pod.Workload.Same(move.Victim.Workload)
	})
}

// victimsOf returns the victims that have yet to move, in order, and those that are on their way out.
func victimsOf(view *rule.View, clearance *cluster.Clearance) (remaining, leaving []*cluster.Pod) {
	for _, move := range clearance.Moves {
		pod := view.PodByID(move.Victim)
		switch {
		case pod == nil || pod.Finished() || view.Node(pod.Node) == nil:
		case pod.Leaving():
			leaving = append(leaving, pod)
		case pod.NeedsDrain():
			remaining = append(remaining, pod)
		}
	}
	return remaining, leaving
}

// LeavingVictim returns a victim of the clearance that still takes up its room, or nil.
func LeavingVictim(view *rule.View, clearance *cluster.Clearance) *cluster.Pod {
	_, leaving := victimsOf(view, clearance)
	leaving = slices.DeleteFunc(leaving, func(pod *cluster.Pod) bool { return isSimulatedVictim(view, pod) })
	if len(leaving) == 0 {
		return nil
	}
	return leaving[0]
}

// routeClearance returns a nil route if the victims have no place. If the plan is for a Pending pod, the route ends
// with that pod, and sends victims to its node only if it has to.
func routeClearance(view *rule.View, goal *Goal, node *cluster.Node, victims, leaving []*cluster.Pod) (*model, *binpack.Route) {
	clearance := view.Assignment(node).Clearance
	pending := clearance.For
	if pending != nil && node.Roles()&cluster.Reserved != cluster.NoRole {
		fork := view.WhatIf()
		fork.SetTaints(node.Name, cluster.NoRole)
		view = view.On(fork)
	}
	m := newModel(view, goal, pending)
	for _, pod := range leaving {
		m.freeRoomOf(pod)
	}
	var planned []binpack.Move
	for _, victim := range victims {
		i := slices.IndexFunc(clearance.Moves, func(move cluster.ClearanceMove) bool { return move.Victim == victim.ID() })
		move := binpack.Move{Pod: m.podFor(victim)}
		if to := clearance.Moves[i].To; view.Node(to) != nil {
			move.To = m.nodeNamed(to)
		}
		planned = append(planned, move)
	}
	if pending == nil {
		return m, m.RouteLike(planned)
	}
	planned = append(planned, binpack.Move{Pod: m.add(pending), To: m.nodeNamed(node.Name)})
	m.nodeNamed(node.Name).Receives = true
	for _, swaps := range []bool{false, true} {
		m.hold = &hold{pending: pending, node: node.Name, swaps: swaps}
		if route := m.RouteLike(planned); route != nil {
			return m, route
		}
	}
	return m, nil
}

// rehearseClearance plays the whole of the Clearance that the trial's node has.
func rehearseClearance(t *trial, goal *Goal, name string) ([]rule.PlannedMove, *rule.Block) {
	clearance := t.view.Assignment(t.view.Node(name)).Clearance
	victims, _ := victimsOf(t.view, clearance)
	// The model must not see the moves of the rehearsal, as its route keeps count of those.
	m, route := routeClearance(t.view, goal, t.view.Node(name), victims, nil)
	if route == nil {
		return nil, goal.noRoomBlock(victims[0])
	}
	played := newTrial(t.view, goal)
	if m.hold != nil {
		assignment := t.view.Assignment(t.view.Node(name))
		assignment.Steer = goal.Steering && !m.hold.swaps
		played.assign(name, assignment)
	}
	moves, block := rehearse(played, m, route, binpack.PodsOf(route.Moves())[:len(victims)], binpack.GivenOrder)
	if block == nil && m.hold != nil && !played.view.NewQuery(clearance.For).FitsWithoutSteering(played.view.Node(name)) {
		block = rule.Blocked(rule.NoRoom, "pod %s would still not fit on node %s", clearance.For.Key, name)
	}
	return moves, block
}
