package guard

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// checkPredictedNodes looks at the nodes that the scheduler would score highest for the replacement. The
// move may go only if one of them helps and none does harm. It is not enough that some good node has
// room, since the choice is the scheduler's. In a large cluster, harm must also be unlikely when the
// scheduler's sample lacks those nodes. It sets the move's destination.
func checkPredictedNodes(r *review, query *placement.Query) *rule.Block {
	if block := r.checkSynced(cluster.KindService); block != nil {
		return block
	}
	landing := query.Landing()
	defer landing.Release()
	predicted := landing.Top
	for _, node := range predicted {
		if !wouldHarm(r, node) {
			continue
		}
		if block := r.view.UnknownScheduler(r.Pod); block != nil {
			return block.Until(cluster.AnyNodeChange, node.Name).Eventually(placement.ScoreChanges)
		}
		return badLandingBlock(r, query, node)
	}
	node, fitError := query.FirstFit(predicted, destinationFilter(r, query))
	if node == nil {
		return untilPendingPodsChange(badLandingBlock(r, query, predicted[0]), fitError)
	}
	if block := checkMissChance(r, landing); block != nil {
		return block
	}
	if block := checkRivals(r, predicted); block != nil {
		return block
	}
	r.move.To = node.Name
	r.move.Ties = tiesOf(predicted)
	return nil
}

// checkMissChance blocks a move whose replacement is too likely to land on a harmful node, because the
// scheduler scores only a sample of the nodes.
func checkMissChance(r *review, landing *placement.Landing) *rule.Block {
	if !landing.Sampled() || r.evictor.MaxMissChance >= 1 {
		return nil
	}
	chance := landing.MissChance(func(node *cluster.Node) bool { return !wouldHarm(r, node) })
	if chance <= r.evictor.MaxMissChance {
		return nil
	}
	block := rule.Blocked(rule.BadLanding,
		"the scheduler scores only %d of the %d nodes that fit, so there is a %.3g%% chance that it picks one that does not help",
		landing.SampleSize(), len(landing.Feasible), 100*chance)
	block.WithRemedy("set the scheduler's percentageOfNodesToScore to 100 and pass its configuration with --scheduler-config, "+
		"or raise the evictor's maxMissPercent from %.3g", 100*r.evictor.MaxMissChance)
	return untilScoresChange(r, block)
}

// wouldHarm reports whether the move must not risk that its replacement lands on the node.
func wouldHarm(r *review, node *cluster.Node) bool {
	if node.Name == r.node.Name || node.Virtual || node.Retiring || r.conflicts.on(node) != nil {
		return true
	}
	if r.improves(node) {
		return false
	}
	acceptable := r.Destination.Acceptable
	return acceptable == nil || !acceptable(r.view, node)
}

func badLandingBlock(r *review, query *placement.Query, node *cluster.Node) *rule.Block {
	status := destinationFilter(r, query)(node)
	why := "is needed by Pending pods"
	if !status.Fits() {
		why = status.Of(1)
	}
	block := rule.Blocked(rule.BadLanding, "the scheduler could put it on %s, which %s", node.Name, why)
	if status.Fits() {
		block.WithRemedy("wait for the Pending pods to be scheduled, or add a node; kubectl describe pod says what they lack")
	}
	return untilScoresChange(r, block).Until(cluster.AnyNodeChange, node.Name)
}

// untilScoresChange completes a BadLanding block with the rule's advice, and with what wakes the move.
func untilScoresChange(r *review, block *rule.Block) *rule.Block {
	if r.Destination.Advice != "" {
		block.Detail += "; " + r.Destination.Advice
	}
	// Any pod anywhere can tip the scores, so most changes wake the move only after a pause.
	return block.Eventually(placement.ScoreChanges)
}
