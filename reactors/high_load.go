package reactors

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

func (r *highLoad) Concerns(view *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	gauge := view.Gauge(view.RuleID)
	if gauge == nil {
		return
	}
	relieving := gauge.Readings[change.Node].HotPolls > 0 || gauge.Departures[change.Node] != nil
	if change.Is(cluster.LoadCrossed) || relieving && change.Is(cluster.NodeScopeChanged|cluster.AnyPodChange) {
		concerned(rule.Subject{Node: change.Node})
	}
}

func (r *highLoad) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		l := relief{highLoad: r, view: view, gauge: view.Gauge(view.RuleID), node: view.Node(subject.Node)}
		if l.gauge == nil || !view.InScope(l.node) || !l.due() {
			return
		}
		if l.hold() == nil && !l.shed(yield) {
			return
		}
		// The node itself stays parked, and so is looked at again after each poll.
		wait := cmp.Or(l.hold(), rule.Blocked(rule.NoVictim, "no more of its pods can move"))
		wait.Until(cluster.LoadPolled, view.RuleID).UntilAny(cluster.AnyNodeChange|cluster.MoveCancelled|cluster.MovePlaced, nil)
		yield(&rule.Proposal{Cause: l.cause(), Wait: wait})
	}
}

// relief is the rule at work on one node.
type relief struct {
	*highLoad
	view  *rule.View
	gauge *cluster.Gauge
	node  *cluster.Node
}

// shed proposes pods until the node should be under its target. It reports
// false if yield does.
func (l *relief) shed(yield func(*rule.Proposal) bool) bool {
	var paced []*rule.Proposal
	for _, pod := range candidates(l.view, rule.Subject{Node: l.node.Name}, &l.Selection, l.largestFirst) {
		shift := l.shift(pod)
		if pod.Finished() || !l.relieves(pod, shift, paced) {
			continue
		}
		proposal := &rule.Proposal{
			Pod: pod, Cause: l.cause(), Optional: true, Shift: shift,
			Helps: func(node *cluster.Node) bool {
				return l.view.InScope(node) && l.belowTarget(node) && l.absorbs(node, shift)
			},
			Harmless: func(node *cluster.Node) bool { return l.absorbs(node, shift) },
			Futile:   func(node *cluster.Node) bool { return l.gauge.Readings[node.Name].HotPolls > 0 },
			Consent:  rule.Consent{RequireOptIn: l.RequireOptIn, RequireMajorityReady: l.RequireMajorityReady},
		}
		if !yield(proposal) {
			return false
		}
		if proposal.Blocked != nil && proposal.Blocked.Reason == rule.Paced {
			paced = append(paced, proposal)
		}
	}
	return true
}

// reading returns a node's load, or nil when that is unknown.
func (l *relief) reading(node *cluster.Node) []float64 {
	return l.gauge.Readings[node.Name].Values
}

func (l *relief) batch() []*cluster.Move { return l.gauge.Departures[l.node.Name] }

func (l *relief) hotPolls() int { return l.gauge.Readings[l.node.Name].HotPolls }

// due reports whether the node is hot, or has yet to show a batch that left it.
func (l *relief) due() bool { return l.hotPolls() > 0 || l.batch() != nil }

// trigger is the load that set off the batch.
func (l *relief) trigger() []float64 {
	if batch := l.batch(); batch != nil {
		return batch[0].Shift.Trigger
	}
	return l.reading(l.node)
}

// expected is what the node will read once its averages have caught up.
func (l *relief) expected() []float64 {
	expected := slices.Clone(l.trigger())
	for i, now := range l.reading(l.node) {
		for _, move := range l.batch() {
			expected[i] -= move.Shift.Amounts[i]
		}
		expected[i] = min(expected[i], now)
	}
	return expected
}

// excess reports whether metric i set off the batch and is not yet expected to
// be under its target.
func (l *relief) excess(i int, expected []float64) bool {
	const rounding = 1e-9
	return l.trigger()[i] > *l.Metrics[i].Threshold && expected[i] >= *l.Metrics[i].Target*(1-rounding)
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
		if amount > 0 && l.excess(i, expected) {
			return true
		}
	}
	return false
}

// crossed is the first metric that set off the batch.
func (l *relief) crossed() int {
	for i, value := range l.trigger() {
		if value > *l.Metrics[i].Threshold {
			return i
		}
	}
	return 0
}

func (l *relief) cause() string {
	i := l.crossed()
	return fmt.Sprintf("node %s has %s at %.6g, over the threshold of %g", l.node.Name, l.Metrics[i].Name, l.trigger()[i], *l.Metrics[i].Threshold)
}

func (l *relief) hold() *rule.Block {
	switch {
	case l.batch() == nil && l.hotPolls() < l.SustainedPolls:
		return rule.Blocked(rule.Measuring, "the load has lasted %d of %d polls", l.hotPolls(), l.SustainedPolls)
	case l.reading(l.node) == nil || !l.unfinished():
		return rule.Blocked(rule.Cooldown, "%d pods have left, and the readings get %v to show it", len(l.batch()), l.Cooldown.Duration)
	case !l.view.HasNodes(int(l.MinNodes)):
		return rule.Blocked(rule.TooFewNodes, "fewer than %d nodes are Ready", l.MinNodes)
	}
	cool := 0
	for _, node := range l.view.Nodes() {
		if l.view.InScope(node) && !node.Cordoned && l.belowTarget(node) {
			cool++
		}
	}
	if cool < int(l.MinNodesBelowTarget) {
		return rule.Blocked(rule.TooFewNodes, "%d nodes are known to be below the target, and %d must be", cool, l.MinNodesBelowTarget)
	}
	return nil
}

func (l *relief) belowTarget(node *cluster.Node) bool {
	reading := l.reading(node)
	for i, value := range reading {
		if value >= *l.Metrics[i].Target {
			return false
		}
	}
	return reading != nil
}

// resource is the request by which a metric's load is shared out among pods.
func (m *loadMetric) resource() v1.ResourceName {
	if m.Name == string(v1.ResourceMemory) {
		return v1.ResourceMemory
	}
	return v1.ResourceCPU
}

func (l *relief) largestFirst(a, b *cluster.Pod) int {
	resource := l.Metrics[l.crossed()].resource()
	return cmp.Compare(b.Weight.Of(resource), a.Weight.Of(resource))
}

// shift sizes a pod by its share of the requests of the pods that are staying.
func (l *relief) shift(pod *cluster.Pod) *cluster.Shift {
	var total cluster.Resources
	for _, other := range l.node.Pods {
		if other.Live() && !other.Assumed {
			total.Add(&other.Weight, 1)
		}
	}
	shift := &cluster.Shift{Gauge: l.view.RuleID, Trigger: l.trigger(), Lag: l.Cooldown.Duration}
	for i, load := range l.expected() {
		resource := l.Metrics[i].resource()
		shift.Amounts = append(shift.Amounts, load*float64(pod.Weight.Of(resource))/float64(max(total.Of(resource), 1)))
	}
	return shift
}

// absorbs reports whether a node, as far as is known, stays at or under the
// threshold with this load and what is already on its way.
func (l *relief) absorbs(node *cluster.Node, shift *cluster.Shift) bool {
	for i, value := range l.reading(node) {
		value += l.scale(i, shift, l.node, node)
		for _, move := range l.gauge.Arrivals {
			if move.To == node.Name {
				value += l.scale(i, move.Shift, l.view.Node(move.From), node)
			}
		}
		if value > *l.Metrics[i].Threshold {
			return false
		}
	}
	return true
}

// scale converts a load from one node to another. cpu and memory are parts of
// their node, so the same pod weighs more on a smaller one.
func (l *relief) scale(i int, shift *cluster.Shift, from, to *cluster.Node) float64 {
	if _, relative := standardQueries[l.Metrics[i].Name]; !relative || from == nil {
		return shift.Amounts[i]
	}
	resource := l.Metrics[i].resource()
	return shift.Amounts[i] * float64(from.Allocatable.Of(resource)) / float64(max(to.Allocatable.Of(resource), 1))
}
