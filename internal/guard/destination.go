package guard

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// destination finds the node on which the move reserves room.
func (r *review) destination() *rule.Block {
	switch {
	case !r.move.Replaced:
		return nil
	case r.pinned() && !r.InPlace:
		return r.untilOwnersChange(rule.Blocked(rule.Pinned, "its replacement could only come back to node %s", r.node.Name)).
			Until(cluster.AnyNodeChange, r.node.Name)
	case r.view.TemplateNamesNode(r.Pod):
		r.move.To = r.node.Name
		return nil
	}
	node, misfits := placement.First(r.view.Nodes(), r.suits)
	if node != nil {
		r.move.To = node.Name
		return nil
	}
	block := rule.Blocked(rule.NoRoom, "%s", misfits)
	if !r.mustFit() {
		if block = r.homeless(misfits); block == nil {
			return nil
		}
	}
	return r.untilOwnersChange(block).UntilAny(cluster.AnyNodeChange|cluster.RoomFreed, func(change cluster.Change) bool {
		node := r.view.Node(change.Node)
		return node != nil && r.suits(node) == ""
	})
}

func (r *review) mustFit() bool { return r.evictor.NodeFit || r.MustFit || r.Optional }

func (r *review) suits(node *cluster.Node) placement.Misfit {
	switch {
	case node == r.node && (r.mustFit() || !r.InPlace):
		return "already running the pod"
	case r.evictor.NodeFit && !r.evictor.Destinations.Matches(node.Labels):
		return "outside the evictor's nodeSelector"
	case r.Optional && (node.Virtual || node.Retiring):
		return "virtual or marked for removal"
	}
	if misfit := placement.Fit(r.Pod, node); misfit != "" {
		return misfit
	}
	if r.Helps != nil && !r.Helps(node) {
		return "no better"
	}
	return ""
}

// homeless decides about a pod that has nowhere to go, when nodeFit is off. One
// such pod may go Pending, so that an autoscaler sees the demand.
func (r *review) homeless(misfits string) *rule.Block {
	if r.Helps != nil {
		for _, node := range r.view.Nodes() {
			if placement.Admit(r.Pod, node) == "" && !r.Helps(node) {
				return rule.Blocked(rule.NoRoom, "%s; it could land on %s and have to move again", misfits, node.Name).
					Until(cluster.AnyNodeChange, node.Name)
			}
		}
	}
	for _, move := range r.view.Moves() {
		if move.Homeless() && r.competesWith(move.Victim) {
			return rule.Blocked(rule.AwaitingCapacity, "%s; the replacement of %s is already waiting for a node", misfits, move.Victim.Key).
				Until(cluster.MovePlaced|cluster.MoveEnded, move.Victim.Key).
				UntilAny(cluster.NodeScopeChanged, nil)
		}
	}
	return nil
}

// competesWith reports whether the pod could use the same nodes as other. Two
// pods that select no node at all are both waiting for the same mistake to end.
func (r *review) competesWith(other *cluster.Pod) bool {
	selectedBy := func(pods ...*cluster.Pod) bool {
		return slices.ContainsFunc(r.view.Nodes(), func(node *cluster.Node) bool {
			return !slices.ContainsFunc(pods, func(pod *cluster.Pod) bool { return !placement.Selects(pod, node) })
		})
	}
	return selectedBy(r.Pod, other) || !selectedBy(r.Pod) && !selectedBy(other)
}
