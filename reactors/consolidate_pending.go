package reactors

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/planner"
)

// yieldToPendingPods reports whether some pod waits for room, which pauses consolidation. It opens a node at once if
// such a pod could use it. It gives up all donors only after planner.PendingTimeout, as doing so for each pod that is
// briefly Pending would cost two patches for each donor.
func yieldToPendingPods(pass *consolidationPass) (paused bool) {
	waiting := podsThatPausePlans(pass.view)
	for _, w := range waiting {
		pass.wait = w.block(pass.view)
		pass.revisitBy(pass.wait.Deadline)
		timeout := w.pod.PendingSince().Add(planner.PendingTimeout)
		if pass.hasPassed(timeout) {
			giveUpDonors(pass)
			break
		}
		pass.revisitBy(timeout)
		openNodesFor(pass, w.query)
	}
	return len(waiting) > 0
}

func giveUpDonors(pass *consolidationPass) {
	for _, node := range pass.nodesWithRole(cluster.Donor | cluster.Emptying) {
		pass.setRole(node, cluster.Sparse)
	}
	planner.LiftSteering(pass.draft)
}

// openNodesFor lifts the NoSchedule taints of the nodes that a Pending pod could use, or that have been closed for too long.
func openNodesFor(pass *consolidationPass, query *placement.Query) {
	for _, node := range pass.nodesWithRole(leavingRoles) {
		assignment := pass.view.Assignment(node)
		isEmptying := assignment.Role == cluster.Emptying
		switch {
		case isEmptying && (query.FitsWithoutSteering(node) || pass.hasPassed(pass.recoveryEnds(node))):
			pass.setRole(node, cluster.Sparse)
		case isEmptying:
			pass.revisitBy(pass.recoveryEnds(node))
		case assignment.Extra&cluster.Emptying != cluster.NoRole && query.FitsWithoutSteering(node):
			assignment.Extra &^= cluster.Emptying
			pass.draft.Put(node.Name, assignment)
		}
	}
}
