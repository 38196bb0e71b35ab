package reactors

import (
	"cmp"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// podShifts has the load that each pod would take with it.
type podShifts map[*cluster.Pod]*cluster.LoadShift

// relieveHotNode tries to move pods off the node until its load is expected to be low enough.
func relieveHotNode(draft *rule.Draft, source *nodeLoad) {
	var pods []*cluster.Pod
	for _, pod := range source.node.Pods {
		if !pod.Assumed && pod.Live() && source.balancer.selectsPod(pod) {
			pods = append(pods, pod)
		}
	}
	shifts := estimateShifts(source, pods)
	if !movesCanHelp(source, shifts) {
		return
	}
	sortByRelief(source, pods, shifts)

	var paced []*rule.Step
	for len(pods) > 0 {
		pod := pods[0]
		pods = pods[1:]
		if !isWorthMoving(source, pod, shifts[pod], paced) {
			continue
		}
		step := reliefStep(source, pod, shifts[pod])
		block := draft.Try(step)
		switch {
		case block == nil:
			// Less load is left to move, so another of the remaining pods may now be the best victim.
			source = source.reread(draft.View)
			shifts = estimateShifts(source, pods)
			sortByRelief(source, pods, shifts)
		case block.Reason == rule.Paced:
			paced = append(paced, step)
		case block.Reason == rule.SlowStart:
			return // It would hold the other pods too.
		}
	}
}

func estimateShifts(source *nodeLoad, pods []*cluster.Pod) podShifts {
	expected := source.expected()
	shifts := podShifts{}
	for _, pod := range pods {
		shifts[pod] = source.shiftOf(pod, expected)
	}
	return shifts
}

// movesCanHelp is false if nearly all of the load is from pods that stay, and those alone keep the node hot.
func movesCanHelp(source *nodeLoad, shifts podShifts) bool {
	for i, expected := range source.expected() {
		var movable float64
		for pod, shift := range shifts {
			if pod.NeedsDrain() {
				movable += shift.Amounts[i]
			}
		}
		isAtLeastATenth := movable >= expected/10
		isEnough := expected-movable <= source.levels[i].hot
		if source.metricNeedsRelief(i, expected) && (isAtLeastATenth || isEnough) {
			return true
		}
	}
	return false
}

// sortByRelief sorts the pods into victim order. Among pods of equal rank, the smallest that would relieve the
// node by itself goes first. If none would, the largest goes first.
func sortByRelief(source *nodeLoad, pods []*cluster.Pod, shifts podShifts) {
	expected := source.expected()
	scores := map[*cluster.Pod]float64{}
	for _, pod := range pods {
		for i, amount := range shifts[pod].Amounts {
			if !source.metricNeedsRelief(i, expected[i]) {
				continue
			}
			excess := max(expected[i]-source.levels[i].relieved, epsilon)
			score := amount / excess
			if score > 1 {
				// A pod that is enough still scores over 1, but the more it overshoots, the less it scores.
				score = 1 + 1/score
			}
			scores[pod] += score * source.balancer.metrics[i].weight
		}
	}
	sortVictims(source.view, pods, func(a, b *cluster.Pod) int { return cmp.Compare(scores[b], scores[a]) })
}

// isWorthMoving reports whether the pod needs to go. It does not if less important pods, which only wait
// for pacing, would be enough.
func isWorthMoving(source *nodeLoad, pod *cluster.Pod, shift *cluster.LoadShift, paced []*rule.Step) bool {
	order := source.view.Order
	expected := source.expected()
	for i, amount := range shift.Amounts {
		for _, waiting := range paced {
			if order.Rank(waiting.Pod).Compare(order.Rank(pod)) < 0 {
				expected[i] -= waiting.Shift.Amounts[i]
			}
		}
		// A pod with at most 0.5% of the node's load is not worth an eviction.
		isSignificant := amount > 0 && amount > expected[i]/200
		if isSignificant && source.metricNeedsRelief(i, expected[i]) {
			return true
		}
	}
	return false
}

func reliefStep(source *nodeLoad, pod *cluster.Pod, shift *cluster.LoadShift) *rule.Step {
	// The tests below outlive this view. They must not capture source, which would keep the view in memory.
	balancer := source.balancer
	levels := source.levels
	sourceName := source.node.Name
	destination := rule.Destination{
		Improves: func(view *rule.View, node *cluster.Node) bool {
			load := newClusterLoad(balancer, view, levels)
			return balancer.covers(view, node) &&
				load.isCool(node, pod.Production()) &&
				load.canAbsorb(node, shift, sourceName)
		},
		Acceptable: func(view *rule.View, node *cluster.Node) bool {
			load := newClusterLoad(balancer, view, levels)
			return balancer.inPool(node) && load.canAbsorb(node, shift, sourceName)
		},
		Ineffective: func(view *rule.View, node *cluster.Node) bool {
			load := newClusterLoad(balancer, view, levels)
			return load.freshReading(node.Name).HotPolls > 0
		},
	}
	if balancer.LoadAwareScheduler {
		// Such a scheduler avoids hot nodes by itself, and Reflex cannot predict its choice.
		destination.Need = rule.NeedFit
	}
	if !balancer.steers(source.view) {
		destination.Advice = "the scheduler goes by requests, so allow steering, " +
			"or set loadAwareScheduler if yours avoids hot nodes"
	}
	return &rule.Step{
		Pod:         pod,
		Cause:       source.cause(),
		Purpose:     rule.Rebalance,
		Destination: destination,
		Eviction:    balancer.eviction,
		Shift:       shift,
	}
}
