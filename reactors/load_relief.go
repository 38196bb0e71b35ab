package reactors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// relief is the loadBalancer at work on one node.
type relief struct {
	*loadBalancer
	view   *rule.View
	gauge  *cluster.Gauge
	node   *cluster.Node
	levels []levels
}

// shed proposes pods until the node should be relieved. It reports false if yield does.
func (l *relief) shed(yield func(*rule.Proposal) bool) bool {
	pods := slices.DeleteFunc(slices.Clone(l.node.Pods), func(pod *cluster.Pod) bool { return pod.Assumed || !pod.Live() || !l.pods(pod) })
	var paced []*rule.Proposal
	shifts := l.rank(pods)
	if l.inVain(shifts) {
		return true
	}
	for len(pods) > 0 {
		pod := pods[0]
		if pods = pods[1:]; !l.relieves(pod, shifts[pod], paced) {
			continue
		}
		proposal := l.propose(pod, shifts[pod])
		switch {
		case !yield(proposal):
			return false
		case pod.Leaving():
			shifts = l.rank(pods)
		case proposal.Blocked != nil && proposal.Blocked.Reason == rule.Paced:
			paced = append(paced, proposal)
		}
	}
	return true
}

// inVain reports whether the load is nearly all of pods that stay, and is too high even
// without the others.
func (l *relief) inVain(shifts map[*cluster.Pod]*cluster.Shift) bool {
	expected := l.expected()
	for i, load := range expected {
		var movable float64
		for pod, shift := range shifts {
			if pod.Tenant() {
				movable += shift.Amounts[i]
			}
		}
		if l.excess(i, expected) && (movable >= load/10 || load-movable <= l.levels[i].hot) {
			return false
		}
	}
	return true
}

// rank sorts the pods. Among equals the smallest that would be enough goes first, or
// else the largest.
func (l *relief) rank(pods []*cluster.Pod) map[*cluster.Pod]*cluster.Shift {
	shifts, scores, expected := map[*cluster.Pod]*cluster.Shift{}, map[*cluster.Pod]float64{}, l.expected()
	for _, pod := range pods {
		shifts[pod] = l.shift(pod, expected)
		for i, amount := range shifts[pod].Amounts {
			if !l.excess(i, expected) {
				continue
			}
			part := amount / max(expected[i]-l.levels[i].relieved, rounding)
			if part > 1 {
				part = 1 + 1/part
			}
			scores[pod] += part * l.metrics[i].weight
		}
	}
	sortVictims(l.view, pods, func(a, b *cluster.Pod) int { return cmp.Compare(scores[b], scores[a]) })
	return shifts
}

func (l *relief) propose(pod *cluster.Pod, shift *cluster.Shift) *rule.Proposal {
	proposal := &rule.Proposal{
		Pod: pod, Cause: l.cause(), Optional: true, Shift: shift, Consent: l.consent, NodeLimit: l.nodeLimit, AnyLanding: l.LoadAware,
		Helps: func(node *cluster.Node) bool {
			return l.covers(l.view, node) && l.cool(node, pod.Production()) && l.absorbs(node, shift)
		},
		Harmless: func(node *cluster.Node) bool { return l.pools(node) && l.absorbs(node, shift) },
		Futile:   func(node *cluster.Node) bool { return l.fresh(node).HotPolls > 0 },
	}
	if !l.steers() {
		proposal.LandingAdvice = "the scheduler goes by requests, so allow steering, or set loadAwareScheduler if yours avoids hot nodes"
	}
	return proposal
}

func (l *relief) steers() bool { return l.Steering && !l.view.SteeringDenied }

// fresh returns a node's reading, which is empty if there is none or it has expired.
func (l *relief) fresh(node *cluster.Node) cluster.Reading {
	reading, _ := l.gauge.Fresh(node.Name, l.view.Now, l.maxSampleAge)
	return reading
}

// nextExpiry returns when the node must be looked at again even if no poll comes: when its
// reading expires, and after that when it ceases to count as hot. It is zero if both have passed.
func (l *relief) nextExpiry() time.Time {
	if reading := l.fresh(l.node); reading.Values != nil {
		return reading.ExpiresAt(l.maxSampleAge)
	}
	if until := l.lingers(); until.After(l.view.Now) {
		return until
	}
	return time.Time{}
}

// reading returns a node's load, or nil when that is unknown.
func (l *relief) reading(node *cluster.Node) []float64 { return l.fresh(node).Values }

func (l *relief) batch() []*cluster.Shift { return l.gauge.Departures[l.node.Name] }

func (l *relief) hotPolls() int { return l.fresh(l.node).HotPolls }

// due reports whether the node is hot, or has yet to show a batch that left it.
func (l *relief) due() bool { return l.hotPolls() > 0 || l.batch() != nil }

func (l *relief) role() cluster.Role {
	if l.reading(l.node) != nil && (l.batch() != nil || l.hotPolls() >= l.sustainedPolls) || l.lingers().After(l.view.Now) {
		return cluster.Hot
	}
	return 0
}

// lingers returns until when a hot node stays so, unless it is known to be well under its
// thresholds. Its taint would otherwise come and go with a failed poll, or a wavering load.
func (l *relief) lingers() (until time.Time) {
	if hold := l.view.Holds[l.node.Name]; hold.Role == cluster.Hot && !l.cooled() {
		if batch := l.batch(); batch != nil {
			return batch[len(batch)-1].ShownAfter()
		}
		return hold.Since.Add(l.Cooldown.Duration)
	}
	return until
}

func (l *relief) cooled() bool {
	const margin = 0.9
	reading := l.reading(l.node)
	for i, value := range reading {
		if value > l.levels[i].hot*margin {
			return false
		}
	}
	return reading != nil
}

// trigger is the load that set off the batch.
func (l *relief) trigger() []float64 {
	if batch := l.batch(); batch != nil {
		return batch[0].Trigger
	}
	return l.reading(l.node)
}

// expected is what the node will read once its averages have caught up.
func (l *relief) expected() []float64 {
	expected := slices.Clone(l.trigger())
	for i, now := range l.reading(l.node) {
		for _, shift := range l.batch() {
			expected[i] -= shift.Amounts[i]
		}
		expected[i] = min(expected[i], now)
	}
	return expected
}

// excess reports whether metric i set off the batch and is not yet expected to be relieved.
func (l *relief) excess(i int, expected []float64) bool {
	return l.trigger()[i] > l.levels[i].hot && expected[i] >= l.levels[i].relieved*(1-rounding)
}

func (l *relief) unfinished() bool {
	expected := l.expected()
	for i := range expected {
		if l.excess(i, expected) {
			return true
		}
	}
	return false
}

// relieves reports whether the pod needs to go. It does not if less important
// ones, which only wait their turn, would be enough.
func (l *relief) relieves(pod *cluster.Pod, shift *cluster.Shift, paced []*rule.Proposal) bool {
	expected := l.expected()
	for i, amount := range shift.Amounts {
		for _, waiting := range paced {
			if l.view.Order.Rank(waiting.Pod).Compare(l.view.Order.Rank(pod)) < 0 {
				expected[i] -= waiting.Shift.Amounts[i]
			}
		}
		// A pod that is all but idle is not worth its eviction.
		if amount > expected[i]/200 && amount > 0 && l.excess(i, expected) {
			return true
		}
	}
	return false
}

func (l *relief) cause() string {
	crossed := 0
	for i, value := range slices.Backward(l.trigger()) {
		if value > l.levels[i].hot {
			crossed = i
		}
	}
	return fmt.Sprintf("node %s has %s at %.4g, over the threshold of %.4g", l.node.Name, l.metrics[crossed].Name, l.trigger()[crossed], l.levels[crossed].hot)
}

func (l *relief) hold() *rule.Block {
	switch {
	case l.batch() == nil && l.hotPolls() < l.sustainedPolls:
		return rule.Blocked(rule.Measuring, "the load has lasted %d of %d polls", l.hotPolls(), l.sustainedPolls)
	case l.reading(l.node) == nil || !l.unfinished():
		return rule.Blocked(rule.Cooldown, "the readings get %v to show the last batch, which had %d of its pods", l.Cooldown.Duration, len(l.batch()))
	case !l.view.HasNodes(l.minNodes):
		return rule.Blocked(rule.TooFewNodes, "fewer than %d nodes are Ready", l.minNodes)
	case l.steers() && l.node.Roles()&cluster.Hot == 0:
		return rule.Blocked(rule.Steering, "the node is about to be tainted")
	}
	cool := 0
	for _, node := range l.view.Nodes() {
		if l.covers(l.view, node) && !node.Cordoned && l.cool(node, false) {
			cool++
		}
	}
	if cool < l.minCool {
		return rule.Blocked(rule.TooFewNodes, "%d nodes are known to be below the target, and %d must be", cool, l.minCool)
	}
	return nil
}

// cool reports whether a node is known to have room for more load, or for more of the
// production class.
func (l *relief) cool(node *cluster.Node, production bool) bool {
	reading := l.reading(node)
	for i, value := range reading {
		if value >= l.levels[i].cool && (production || !l.metrics[i].production) {
			return false
		}
	}
	return reading != nil && l.fresh(node).HotPolls == 0
}

// shift sizes a pod by its measured usage. Pods that have none share what the others leave
// unexplained, by their requests.
func (l *relief) shift(pod *cluster.Pod, expected []float64) *cluster.Shift {
	shift, reading := &cluster.Shift{Gauge: l.view.RuleID, Trigger: l.trigger(), Lag: l.Cooldown.Duration}, l.fresh(l.node)
	for i, load := range expected {
		metric := &l.metrics[i]
		var explained, unmeasuredWeight float64
		for _, other := range l.node.Pods {
			if amount, measured := metric.measure(other, l.node, &reading); other.Live() && !other.Assumed {
				if !measured {
					unmeasuredWeight += float64(other.Weight.Of(metric.basis))
				}
				explained += amount
			}
		}
		// Another metric has its own unit, and is taken to follow its basis.
		unit := 1.0
		if metric.Resource == "" {
			unit = load / max(explained+100*unmeasuredWeight/capacity(l.node, metric.basis), rounding)
		}
		amount, measured := metric.measure(pod, l.node, &reading)
		if !measured {
			amount = max(load/max(unit, rounding)-explained, 0) * float64(pod.Weight.Of(metric.basis)) / max(unmeasuredWeight, 1)
		}
		shift.Amounts = append(shift.Amounts, amount*unit)
	}
	return shift
}

// absorbs reports whether a node, as far as is known, does not turn hot with this load
// and what is already on its way.
func (l *relief) absorbs(node *cluster.Node, shift *cluster.Shift) bool {
	for i, value := range l.reading(node) {
		value += l.scale(i, shift, l.node, node)
		for _, arrival := range l.gauge.Arrivals {
			if arrival.To == node.Name {
				value += l.scale(i, arrival, l.view.Node(arrival.From), node)
			}
		}
		if value > l.levels[i].hot*(1+rounding) {
			return false
		}
	}
	return true
}

// scale converts a load from one node to another.
func (l *relief) scale(i int, shift *cluster.Shift, from, to *cluster.Node) float64 {
	if metric := &l.metrics[i]; metric.ofNode && from != nil {
		return shift.Amounts[i] * capacity(from, metric.basis) / capacity(to, metric.basis)
	}
	return shift.Amounts[i]
}
