package reactors

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// consolidationPass is one call of Consolidate's React. It brings the roles up to date, and then has the planner take
// every step that can be taken now.
type consolidationPass struct {
	*consolidate
	draft *rule.Draft
	// view is the draft's.
	view *rule.View
	// wait, if set, is why nothing moves for now.
	wait *rule.Block
	// deadline, unless zero, is when to look again.
	deadline time.Time
}

func (p *consolidationPass) run() {
	p.updateRoles()
	paused := yieldToPendingPods(p)
	if paused {
		return
	}
	finished := p.emptyDonors()
	if !finished {
		return
	}
	planner.LiftSteering(p.draft)
	for _, node := range p.nodesWithRole(cluster.Receiver) {
		p.setRole(node, cluster.Sparse)
	}
	chosen := chooseDonors(p)
	if chosen {
		p.emptyDonors()
		return
	}
	// A single run of Reflex should last until the donors are really empty.
	for _, node := range p.nodesWithRole(cluster.Emptying) {
		if pod := planner.RemainingPod(p.view, node); pod != nil {
			p.wait = planner.AwaitTermination(pod)
			return
		}
	}
}

// emptyDonors reports whether no donor has a pod left to move.
func (p *consolidationPass) emptyDonors() (finished bool) {
	for {
		progress := p.takeNextSteps()
		p.markEmptiedNodes()
		switch progress.Status {
		case planner.Finished:
			return true
		case planner.Waiting:
			p.wait = progress.Block
			p.revisitBy(progress.Block.Deadline)
			return false
		case planner.Parked:
			return false
		}
	}
}

func (p *consolidationPass) takeNextSteps() planner.Progress {
	if donors := p.nodesWithRole(cluster.Donor); len(donors) > 0 && p.countStayingNodes(p.view) < int(p.MinNodes) {
		p.setRole(donors[len(donors)-1], cluster.Sparse)
		return planner.Progress{Status: planner.Failed}
	}
	for _, node := range p.nodesWithRole(cluster.Emptying) {
		if node.PodsToDrain > 0 {
			// The planner stops waiting for a workload to recover then.
			p.revisitUnlessPassed(p.recoveryEnds(node))
		}
	}
	if node := planner.NodeWithClearance(p.view); node != nil {
		return p.continueClearance(node)
	}
	emptier := &planner.Emptier{Draft: p.draft, Goal: p.goal(), MaxNodes: p.maxEmptyingNodes()}
	return emptier.Run()
}

// continueClearance carries on with a plan that also moves pods from nodes that stay.
func (p *consolidationPass) continueClearance(node *cluster.Node) planner.Progress {
	progress := planner.Continue(p.draft, p.goal(), node)
	assignment := p.view.Assignment(p.view.Node(node.Name))
	isHeldUp := progress.Status == planner.Parked && progress.Block.Reason.Is(rule.MayRecover) || progress.Status == planner.Waiting
	deadline := assignment.Since.Add(planner.RecoveryTimeout)
	if isHeldUp {
		p.revisitUnlessPassed(deadline)
	}
	switch {
	case progress.Status == planner.Finished:
		assignment.Clearance = nil
		p.draft.Put(node.Name, assignment)
		return planner.Progress{Status: planner.Moved}
	case progress.Status == planner.Failed || isHeldUp && p.hasPassed(deadline):
		for _, donor := range p.nodesWithRole(cluster.Emptying) {
			if donor.PodsToDrain > 0 || donor.Name == node.Name {
				p.draft.Put(donor.Name, planner.Rest(p.view))
			}
		}
		return planner.Progress{Status: planner.Failed}
	}
	return progress
}

// maxEmptyingAtOnce is as many optional moves as the brake ever allows, so more nodes would only be tainted for longer.
const maxEmptyingAtOnce = 32

func (p *consolidationPass) maxEmptyingNodes() int {
	covered := 0
	for _, node := range p.view.Nodes() {
		if p.covers(p.view, node) {
			covered++
		}
	}
	// Complete has checked the value.
	count, _ := intstr.GetScaledValueFromIntOrPercent(&p.maxEmptying, covered, true)
	return min(max(count, 1), maxEmptyingAtOnce)
}

func (p *consolidationPass) revisitBy(deadline time.Time) {
	p.deadline = cluster.Earliest(p.deadline, deadline)
}

func (p *consolidationPass) revisitUnlessPassed(deadline time.Time) {
	if !p.hasPassed(deadline) {
		p.revisitBy(deadline)
	}
}

func (p *consolidationPass) hasPassed(deadline time.Time) bool { return !deadline.After(p.view.Now) }

// recoveryEnds returns when the node has been waited for long enough in its role.
func (p *consolidationPass) recoveryEnds(node *cluster.Node) time.Time {
	return p.view.Assignment(node).Since.Add(planner.RecoveryTimeout)
}

func (p *consolidationPass) nodesWithRole(roles cluster.SteeringRole) (nodes []*cluster.Node) {
	for _, node := range p.view.Nodes() {
		if p.view.Assignment(node).Role&roles != cluster.NoRole {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

func (p *consolidationPass) setRole(node *cluster.Node, role cluster.SteeringRole) {
	p.draft.Put(node.Name, p.assignmentWith(p.view.Node(node.Name), role))
}

// assignmentWith also opens a node that was closed as a donor, and is one no longer.
func (p *consolidationPass) assignmentWith(node *cluster.Node, role cluster.SteeringRole) cluster.Assignment {
	assignment := p.view.Assignment(node)
	if assignment.Role != role {
		assignment = cluster.Assignment{Role: role, Since: p.view.Now, Extra: assignment.Extra}
	}
	if role&leavingRoles == cluster.NoRole {
		assignment.Extra &= cluster.Full
	}
	assignment.Steer = role&leavingRoles != cluster.NoRole && p.steers(node, role)
	return assignment
}

// updateRoles keeps each node's role in step with its pods and its annotations.
func (p *consolidationPass) updateRoles() {
	for _, node := range p.view.Nodes() {
		role := p.roleByUtilization(p.view, node)
		if role&leavingRoles != cluster.NoRole && cmp.Or(scaleDownBlock(node, p.view.Now), checkNotReserved(node)) != nil {
			role = cluster.Sparse
		}
		// Most nodes keep their role, and the draft would have to look each up to see that.
		if assignment := p.assignmentWith(node, role); assignment != p.view.Assignment(node) {
			p.draft.Put(node.Name, assignment)
		}
	}
	// A replacement that may never be bound elsewhere can then come back to its donor.
	for _, move := range p.view.Moves.All() {
		node := p.view.Node(move.From)
		if !move.Optional || !planner.AwaitsBinding(move) || node == nil {
			continue
		}
		if !planner.HasStalled(move, p.view.Now) {
			p.revisitBy(planner.StallsAt(move))
		} else if p.view.Assignment(node).Role == cluster.Emptying {
			p.setRole(node, cluster.Sparse)
		}
	}
}

// markEmptiedNodes ends the turn of each donor whose pods are gone, and whose replacements are bound.
func (p *consolidationPass) markEmptiedNodes() {
	for _, node := range p.nodesWithRole(cluster.Emptying) {
		isDone := planner.RemainingPod(p.view, node) == nil && unboundMoveFrom(p.view, node) == nil
		if !isDone || p.view.Assignment(node).Clearance != nil {
			continue
		}
		p.setRole(node, cluster.Emptied)
		if p.Steering && !p.steers(node, cluster.Emptied) {
			// A replacement that is not bound yet relies on this node's taint. It goes when the plan is finished.
			assignment := p.view.Assignment(p.view.Node(node.Name))
			assignment.Extra |= cluster.Donor
			p.draft.Put(node.Name, assignment)
		}
	}
}
