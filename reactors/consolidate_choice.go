package reactors

import (
	"cmp"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/price"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// chooseDonors offers the planner the nodes that may be emptied now, and reports whether it has chosen any. If it has
// not, the pass waits for the reason of the node that seems closest to being emptied.
func chooseDonors(pass *consolidationPass) (chosen bool) {
	view := pass.view
	sparse := pass.nodesWithRole(cluster.Sparse)
	if len(sparse) == 0 {
		return false
	}
	prices, block := pass.List(view)
	if block != nil {
		pass.wait = block
		return false
	}
	market := planner.Market{
		Prices:    map[string]float64{},
		MaxDonors: pass.countStayingNodes(view) - int(pass.MinNodes),
		MoveCost:  pass.moveCost(view, prices),
		Steer:     func(node *cluster.Node) bool { return pass.steers(node, cluster.Donor) },
	}
	// nextReady is the node that is the first to become a candidate by waiting.
	var nextReady *cluster.Node
	var nextBlock *rule.Block
	for _, node := range sparse {
		block := pass.checkCandidate(view, node)
		if block == nil {
			market.Prices[node.Name] = prices.Of(node).Hourly
			continue
		}
		pass.revisitBy(block.Deadline)
		isTimed := block.Reason == rule.Settling || block.Reason == rule.Cooldown && !block.Deadline.IsZero()
		if isTimed && (nextBlock == nil || block.Deadline.Before(nextBlock.Deadline)) {
			nextReady, nextBlock = node, block
		}
	}
	if len(market.Prices) > 0 && market.MaxDonors > 0 {
		chosen, retryAt := planner.ChooseDonors(pass.draft, pass.goal(), market)
		if chosen {
			return true
		}
		pass.revisitBy(retryAt)
	}

	node := slices.MinFunc(sparse, func(a, b *cluster.Node) int {
		return cmp.Or(cmp.Compare(pass.utilization(requestsOf(a)), pass.utilization(requestsOf(b))), cmp.Compare(a.Running, b.Running))
	})
	block = pass.whyNodeStays(view, node)
	// A lasting reason says more than a cooldown, but `reflex plan` has to know if waiting would start another round.
	if nextReady != nil && (nextBlock.Reason == rule.Settling || pass.whyNotEmptied(view, nextReady) == nil) {
		node, block = nextReady, nextBlock
	}
	pass.revisitBy(block.Deadline)
	pass.wait = rule.Blocked(block.Reason, "node %s stays for now: %s", node.Name, block.Detail).WithRemedy("%s", block.Remedy())
	return false
}

// moveCost returns the hourly saving that each move has to bring.
func (r *consolidate) moveCost(view *rule.View, prices *price.List) float64 {
	var total float64
	var pods int
	for _, node := range view.Nodes() {
		if r.covers(view, node) && !hasLeavingRole(view, node) {
			total += prices.Of(node).Hourly
			pods += node.PodsToDrain
		}
	}
	// Even if moves are free, the plan with fewer of them is the better of two that save the same.
	const tieBreaker = 1e-4
	return max(r.MoveCostPercent, tieBreaker) / 100 * total / float64(max(pods, 1))
}

// checkCandidate returns why a node under the threshold may not be emptied now, or nil.
func (r *consolidate) checkCandidate(view *rule.View, node *cluster.Node) *rule.Block {
	settlesAt := view.Assignment(node).Since.Add(r.SettleTime.Duration)
	if view.Assignment(node).Since.After(view.Now) {
		return rule.Blocked(rule.Cooldown, "an attempt to empty it has just been given up").
			WithRemedy("wait for the next attempt").
			UntilTime(settlesAt)
	}
	if settlesAt.After(view.Now) {
		return rule.Blocked(rule.Settling, "it has not been under the threshold for %v yet", r.SettleTime.Duration).UntilTime(settlesAt)
	}
	if move := unboundMoveFrom(view, node); move != nil {
		return rule.Blocked(rule.Stuck, "the replacement of its pod %s has not been bound", move.Victim.Key).
			WithRemedy("find out with kubectl describe pod why the replacement is not scheduled")
	}
	return cmp.Or(scaleDownBlock(node, view.Now), checkNotReserved(node), checkNothingJustArrived(view, node))
}

// checkNotReserved blocks for a node that is only sparse because MakeRoom has cleared it for a Pending pod.
func checkNotReserved(node *cluster.Node) *rule.Block {
	pending := reservedFor(node)
	if pending == nil {
		return nil
	}
	return rule.Blocked(rule.AwaitingCapacity, "it is held for Pending pod %s", pending.Key).WithRemedy("wait for that pod to be scheduled")
}

// checkNothingJustArrived keeps a pod from being moved twice in a row.
func checkNothingJustArrived(view *rule.View, node *cluster.Node) *rule.Block {
	if node.HasStandIns() {
		return rule.Blocked(rule.Cooldown, "a pod is on its way there").WithRemedy("wait for that move to end")
	}
	until := node.LastReceived().Add(recentMoveWindow)
	arrival := slices.IndexFunc(node.Pods, func(pod *cluster.Pod) bool { return pod.WasRebalanced() && pod.Live() })
	if arrival < 0 || !until.After(view.Now) {
		return nil
	}
	return rule.Blocked(rule.Cooldown, "a pod has only just been moved there").
		WithRemedy("wait until that pod is %v old", recentMoveWindow).
		UntilTime(until)
}

// whyNodeStays returns nil for a node that has no pod left to move. A reason that lasts comes before one that passes.
func (r *consolidate) whyNodeStays(view *rule.View, node *cluster.Node) *rule.Block {
	switch {
	case hasLeavingRole(view, node) && node.PodsToDrain == 0:
		return nil
	case hasLeavingRole(view, node):
		return rule.Blocked(rule.Concurrency, "it is a donor, but the moves that would empty it are held back").
			WithRemedy("see the blocked moves in reflex plan")
	case node.ControlPlane:
		return rule.Blocked(rule.NotCandidate, "it is a control plane node").WithRemedy("nothing; such a node is never emptied")
	case node.Virtual:
		return rule.Blocked(rule.NotCandidate, "it is a virtual node").WithRemedy("nothing; such a node is never emptied")
	case node.Cordoned || !node.Ready:
		return rule.Blocked(rule.NotCandidate, "it is cordoned or not Ready").WithRemedy("clear it with reflex drain")
	case !r.covers(view, node):
		return rule.Blocked(rule.NotCandidate, "it is outside the nodeSelector")
	case !r.underThreshold(node) && r.utilization(requestsOf(node)) == 0:
		return rule.Blocked(rule.NotCandidate, "it has none of the resources in resourceWeights")
	case !r.underThreshold(node):
		const detail = "its pods request %.0f%% of it, which is not under the threshold of %g%%"
		return rule.Blocked(rule.NotCandidate, detail, r.utilization(requestsOf(node)), r.Threshold).WithRemedy("raise the rule's threshold")
	}
	if block := cmp.Or(scaleDownBlock(node, view.Now), r.whyNotEmptied(view, node), r.checkCandidate(view, node)); block != nil {
		return block
	}
	if waiting := podsThatPausePlans(view); len(waiting) > 0 {
		return waiting[0].block(view)
	}
	return rule.Blocked(rule.NoRoom, "the room that its pods would take is kept for those of other nodes").
		WithRemedy("wait for the other nodes to be emptied, or raise the rule's ceiling")
}

// whyNotEmptied returns what would keep a node even if it were the only candidate, or nil.
func (r *consolidate) whyNotEmptied(view *rule.View, node *cluster.Node) *rule.Block {
	if r.countStayingNodes(view) <= int(r.MinNodes) {
		return rule.Blocked(rule.TooFewNodes, "minNodes is %d", r.MinNodes).WithRemedy("lower the rule's minNodes")
	}
	prices, block := r.List(view)
	if block != nil {
		return block
	}
	hourly := prices.Of(node).Hourly
	if cost := r.moveCost(view, prices) * float64(node.PodsToDrain); hourly <= cost {
		return rule.Blocked(rule.SmallSaving, "it costs %.4g an hour, and moving its pods has to save more than %.4g", hourly, cost)
	}
	return planner.WhyNotEmptied(view, r.goal(), node)
}
