package planner

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Emptier moves the pods off the donors that ChooseDonors has picked, several nodes at a time.
type Emptier struct {
	Draft *rule.Draft
	Goal  *Goal
	// MaxNodes is how many nodes may have their pods moved at once.
	MaxNodes int

	model *model
	route *binpack.Route
	// active are the nodes whose turn it is, and waiting are the other donors. Both are in the order of their turns.
	active, waiting []*cluster.Node
}

// Run takes every step that can be taken now. If it returns Failed, it has given a node the role Sparse, and should be
// run again. It returns Finished once no donor has a pod left to move, and every replacement is bound.
func (e *Emptier) Run() Progress {
	view := e.Draft.View
	e.findDonors()
	if len(e.active)+len(e.waiting) == 0 {
		return e.awaitLastReplacements()
	}
	if block := checkTaintsShown(view, e.Goal); block != nil {
		return Progress{Status: Waiting, Block: block}
	}
	e.sortDonors()
	e.model = newModel(view, e.Goal, nil)
	for _, node := range e.active {
		deadline := view.Assignment(node).Since.Add(RecoveryTimeout)
		mayRecover := func(block *rule.Block) bool { return deadline.After(view.Now) && block.Reason.Is(rule.MayRecover) }
		if block := checkMovable(e.model, e.podsOf(node), mayRecover); block != nil {
			// The next choice of donors sees this block too, so the node needs no rest.
			e.Draft.Put(node.Name, cluster.Assignment{Role: cluster.Sparse, Since: view.Now})
			return Progress{Status: Failed, Block: block}
		}
	}
	e.findRoute()
	if e.route == nil {
		last := e.active[len(e.active)-1]
		return e.giveUp(last, e.Goal.noRoomBlock(e.model.victimOf(e.podsOf(last)[0])))
	}
	if progress := e.startDonors(); progress != nil {
		return *progress
	}
	return e.movePods()
}

func (e *Emptier) findDonors() {
	view := e.Draft.View
	e.active, e.waiting = nil, nil
	for _, node := range view.Nodes() {
		switch role := view.Assignment(node).Role; {
		case role == cluster.Donor:
			e.waiting = append(e.waiting, node)
		case role == cluster.Emptying && len(PodsToMove(node)) > 0:
			e.active = append(e.active, node)
		}
	}
}

func (e *Emptier) sortDonors() {
	view := e.Draft.View
	byTurn := func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(view.Assignment(a).Turn, view.Assignment(b).Turn), cmp.Compare(a.Name, b.Name))
	}
	slices.SortFunc(e.active, byTurn)
	slices.SortFunc(e.waiting, byTurn)
}

func (e *Emptier) awaitLastReplacements() Progress {
	view := e.Draft.View
	for _, move := range unboundMoves(view) {
		if view.Assignment(view.Node(move.From)).Role&(cluster.Emptying|cluster.Emptied) != cluster.NoRole {
			return Progress{Status: Waiting, Block: awaitBinding(move)}
		}
	}
	return Progress{Status: Finished}
}

func (e *Emptier) podsOf(nodes ...*cluster.Node) (pods []*binpack.Pod) {
	for _, node := range nodes {
		pods = append(pods, e.model.LargestFirst(e.model.PodsOn(e.model.nodeNamed(node.Name)))...)
	}
	return pods
}

// findRoute looks as far ahead as it can search: to the end of a small plan, and else to the end of the active nodes.
func (e *Emptier) findRoute() {
	remaining := 0
	for _, node := range slices.Concat(e.active, e.waiting) {
		remaining += node.PodsToDrain
	}
	if remaining <= binpack.MaxSearchedPods {
		e.route = e.model.Route(e.podsOf(slices.Concat(e.active, e.waiting)...), binpack.AnyOrder)
		if e.route != nil {
			return
		}
	}
	e.route = e.model.Route(e.podsOf(e.active...), binpack.AnyOrder)
}

// restAfterFailure keeps a node whose emptying has failed from being chosen, tainted and given up in a tight loop.
const restAfterFailure = time.Minute

// Rest returns the assignment for a donor that could not be emptied. Its settleTime starts again after a pause.
func Rest(view *rule.View) cluster.Assignment {
	return cluster.Assignment{Role: cluster.Sparse, Since: view.Now.Add(restAfterFailure)}
}

func (e *Emptier) giveUp(node *cluster.Node, block *rule.Block) Progress {
	e.Draft.Put(node.Name, Rest(e.Draft.View))
	return Progress{Status: Failed, Block: block}
}

// startDonors gives the next donors their turn. It returns nil unless one of them keeps the plan from going on.
func (e *Emptier) startDonors() *Progress {
	view := e.Draft.View
	unbound := unboundMoves(view)
	for len(e.waiting) > 0 && len(e.active) < e.MaxNodes && !e.hasEnoughToMove() {
		node := e.waiting[0]
		pods := e.podsOf(node)
		assignment := view.Assignment(node)
		if RemainingPod(view, node) == nil {
			e.Draft.Put(node.Name, alreadyEmpty(view, node))
			e.waiting = e.waiting[1:]
			continue
		}
		assignment.Role = cluster.Emptying
		assignment.Steer = e.Goal.Steering
		assignment.Since = view.Now

		block := e.rehearseDonor(node, assignment, pods)
		switch {
		case block == nil:
		case len(e.active) > 0 && (block.Reason == rule.NoRoom || len(unbound) > 0):
			return nil // The pods that go first may leave more room than the route expects.
		case len(unbound) > 0:
			return &Progress{Status: Waiting, Block: awaitBinding(unbound[0])}
		case isBriefContention(block, view):
			return &Progress{Status: Waiting, Block: block}
		default:
			return new(e.giveUp(node, block))
		}
		e.Draft.Put(node.Name, assignment)
		e.waiting = e.waiting[1:]
		if len(pods) > 0 {
			e.active = append(e.active, node)
		}
	}
	return nil
}

// enoughWorkloads keeps the brake's window full. A workload may allow only one move at a time, so it takes that many for
// the moves in flight, for the next ones, and for those that go while another donor is being tainted.
const enoughWorkloads = 3 * maxUnbound

// hasEnoughToMove reports whether another active node would make the plan no faster. It would only be closed for
// longer, and each decision would have to route its pods.
func (e *Emptier) hasEnoughToMove() bool {
	workloads := sets.New[int]()
	for _, node := range e.active {
		pods := e.model.PodsOn(e.model.nodeNamed(node.Name))
		if checkMovable(e.model, pods, nil) != nil {
			continue
		}
		for _, pod := range pods {
			workloads.Insert(e.model.records[pod.Index].workload)
		}
	}
	return workloads.Len() >= enoughWorkloads
}

// alreadyEmpty returns the assignment for a donor that has no pod to move. It skips the role Emptying, so the node does
// not count as one that Reflex has freed.
func alreadyEmpty(view *rule.View, donor *cluster.Node) cluster.Assignment {
	assignment := view.Assignment(donor)
	assignment.Role = cluster.Emptied
	assignment.Since = view.Now
	return assignment
}

// rehearseDonor adds the node's pods to the route, and returns what keeps them from moving, or nil.
func (e *Emptier) rehearseDonor(node *cluster.Node, assignment cluster.Assignment, pods []*binpack.Pod) *rule.Block {
	if len(pods) == 0 {
		return nil
	}
	if block := checkMovable(e.model, pods, nil); block != nil {
		return block
	}
	if !e.route.Has(pods[0]) {
		extended := e.route.Extend(pods)
		if !extended {
			return e.Goal.noRoomBlock(e.model.victimOf(pods[0]))
		}
	}
	t := newTrial(e.Draft.View, e.Goal)
	t.assign(node.Name, assignment)
	_, block := rehearse(t, e.model, e.route, pods, binpack.AnyOrder)
	return block
}

// isBriefContention reports whether the block is only for Pending pods that should soon be scheduled.
func isBriefContention(block *rule.Block, view *rule.View) bool {
	return block.Reason == rule.AwaitingCapacity && block.Deadline.After(view.Now)
}

func (e *Emptier) movePods() Progress {
	view := e.Draft.View
	inFlight := &unboundReplacements{model: e.model, route: e.route, moves: unboundMoves(view)}
	v := newMover(e.Draft, e.model, e.route)
	v.taintsAreInUse = len(inFlight.moves) > 0
	last := Progress{Status: Moved}
	for _, node := range e.active {
	pods:
		for _, pod := range e.podsOf(node) {
			if !inFlight.leaveRoomFor(pod) {
				return Progress{Status: Waiting, Block: awaitBinding(inFlight.moves[0])}
			}
			progress := v.move(pod)
			switch {
			case progress.Status == Moved:
				inFlight.moves = unboundMoves(view)
			case progress.Status == Failed && isBriefContention(progress.Block, view):
				return Progress{Status: Waiting, Block: progress.Block}
			case progress.Status == Failed:
				return e.giveUp(node, progress.Block)
			case progress.Status == Waiting && last.Status == Parked:
				return last
			case progress.Status == Waiting || holdsEveryPod(progress.Block):
				return progress
			case progress.Block.Reason != rule.Paced:
				// If this pod never gets to move, then moving the node's other pods would be in vain.
				last = progress
				break pods
			default:
				last = progress
			}
		}
	}
	return last
}

func holdsEveryPod(block *rule.Block) bool {
	return block.Reason == rule.SlowStart || block.Reason == rule.Unrecorded || block.Reason == rule.Throttled ||
		block.Reason == rule.Limit && block.Limit == rule.InTotal
}

// unboundReplacements says whether one more pod can be evicted before the replacements of earlier ones are bound.
// The scheduler may take them in any order, so each needs as many good nodes as there are pods.
type unboundReplacements struct {
	model *model
	route *binpack.Route
	moves []*moves.Move
	// safeLandings caches the count for each move's victim.
	safeLandings map[cluster.PodID]int
}

// maxUnbound is as many optional moves as the brake ever allows.
const maxUnbound = 32

func (u *unboundReplacements) leaveRoomFor(pod *binpack.Pod) bool {
	count := len(u.moves)
	if count == 0 {
		return true
	}
	if u.route.SafeLandings(pod, count+1) <= count {
		return false
	}
	if u.safeLandings == nil {
		u.safeLandings = map[cluster.PodID]int{}
	}
	for _, move := range u.moves {
		id := move.Victim.ID()
		if _, known := u.safeLandings[id]; !known && u.model.view.Node(move.From) != nil {
			u.safeLandings[id] = u.route.SafeLandings(u.model.add(move.Victim), maxUnbound)
		}
		// The node that is reserved for the replacement comes on top.
		if u.safeLandings[id] < count {
			return false
		}
	}
	return true
}
