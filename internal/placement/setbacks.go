package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Setbacks says which spread constraint or affinity a move of one pod would make worse, whether that is the
// pod's own or another pod's. It counts the pods once, and is valid until the store changes.
type Setbacks struct {
	scenario
	// spreads has the pod's own constraints, and those of other pods that count it.
	spreads    []workloadSpread
	affinities []*workloadAffinity

	minNodes int
	// siblingNodes has the nodes of the workload's other pods, up to minNodes of them.
	siblingNodes []string
	// tooFewNodes is set if a move to one of siblingNodes would leave the workload on fewer than minNodes.
	tooFewNodes *FilterReason
}

// workloadSpread is a spread constraint of some workload.
type workloadSpread struct {
	*Skew
	// own is true if the constraint is the victim's.
	own bool
	// reason is given for a move that makes the constraint worse.
	reason *FilterReason
}

var worseNodeAffinity = Is("worse for the pod's preferred node affinity")

// Setbacks prepares the answers for a pod whose node exists. A move is also a setback if it reduces the
// number of nodes that the pod's workload is on, to fewer than minNodes.
func (s Schedulers) Setbacks(reader *cluster.Reader, pod *cluster.Pod, minNodes int) *Setbacks {
	b := &Setbacks{scenario: newScenario(s, reader, pod, victimTerminating), minNodes: minNodes}
	b.countSpreads()
	b.affinities = countAffinities(&b.scenario)
	b.countSiblingNodes()
	return b
}

// Current is false once nodes have come, gone or been relabelled. No other method may be called after that.
func (b *Setbacks) Current() bool {
	return b.source() != nil && b.topologiesAreCurrent()
}

// source returns the node that the pod would leave.
func (b *Setbacks) source() *cluster.Node { return b.reader.Node(b.victim.Node) }

// Any returns something that a move to the node would make worse, or nil.
func (b *Setbacks) Any(to *cluster.Node) *FilterReason {
	from := b.source()
	for _, spread := range b.spreads {
		if spread.worsenedBy(b.victim, from, to) {
			return spread.reason
		}
	}
	for _, affinity := range b.affinities {
		if affinity.worsenedBy(from, to) {
			return affinity.reason
		}
	}
	if b.victim.Preference(to) < b.victim.Preference(from) {
		return worseNodeAffinity
	}
	if b.tooFewNodes != nil && slices.Contains(b.siblingNodes, to.Name) {
		return b.tooFewNodes
	}
	return nil
}

// Hard is like Any, but looks only at DoNotSchedule constraints and required affinity.
func (b *Setbacks) Hard(to *cluster.Node) *FilterReason {
	from := b.source()
	for _, spread := range b.spreads {
		if spread.Hard() && spread.selects(b.victim.SharedMeta) && spread.Gain(from, to) < 0 {
			return spread.reason
		}
	}
	for _, affinity := range b.affinities {
		if affinity.required && affinity.worsenedBy(from, to) {
			return affinity.reason
		}
	}
	return nil
}

// RepairsHardSpread reports whether a move to the node brings one of the pod's own DoNotSchedule
// constraints closer to being met.
func (b *Setbacks) RepairsHardSpread(to *cluster.Node) bool {
	return slices.ContainsFunc(b.spreads, func(spread workloadSpread) bool {
		return spread.own && spread.Hard() && spread.selects(b.victim.SharedMeta) && spread.Gain(b.source(), to) > 0
	})
}

func (b *Setbacks) countSpreads() {
	// Each pod of a StatefulSet has labels of its own, and so is a class of its own. They all have the same
	// constraints, which are counted once.
	type replicas struct {
		template   *cluster.Template
		controller types.UID
	}
	own := replicas{template: b.victim.Template, controller: b.victim.ControllerUID}
	holders := map[replicas]*cluster.Pod{}
	for class := range b.reader.SpreadOver(b.victim.SharedMeta) {
		key := replicas{template: class.Template, controller: class.ControllerUID}
		if key == own {
			continue
		}
		firstLive := slices.IndexFunc(class.Pods, (*cluster.Pod).Live)
		if firstLive >= 0 && (holders[key] == nil || class.Pods[firstLive].Key < holders[key].Key) {
			holders[key] = class.Pods[firstLive]
		}
	}
	b.addSpreadsOf(b.victim)
	// The order decides which reason is given, and that should not vary.
	for _, holder := range slices.SortedFunc(maps.Values(holders), func(a, b *cluster.Pod) int { return cmp.Compare(a.Key, b.Key) }) {
		b.addSpreadsOf(holder)
	}
}

// addSpreadsOf adds those of a pod's constraints that the victim's move can affect.
func (b *Setbacks) addSpreadsOf(holder *cluster.Pod) {
	own := holder.Same(b.victim)
	actions := []v1.UnsatisfiableConstraintAction{v1.DoNotSchedule, v1.ScheduleAnyway}
	affected := func(sp *spread) bool { return own || sp.selects(b.victim.SharedMeta) }
	for _, skew := range skewsOf(b.schedulers, b.reader, holder, actions, affected) {
		reason := would(fmt.Sprintf("worsen the spread over %s of %v", skew.TopologyKey, holder.Subject()))
		b.spreads = append(b.spreads, workloadSpread{Skew: skew, own: own, reason: reason})
		b.topologies = append(b.topologies, skew.Topology)
	}
}

// countSiblingNodes sets tooFewNodes if the workload has no node to spare, and the victim is its only pod on its node.
func (b *Setbacks) countSiblingNodes() {
	victim := b.victim
	for _, sibling := range b.reader.Siblings(victim) {
		if sibling.Same(victim) || sibling.Node == "" || !sibling.Live() || slices.Contains(b.siblingNodes, sibling.Node) {
			continue
		}
		b.siblingNodes = append(b.siblingNodes, sibling.Node)
		if sibling.Node == victim.Node || len(b.siblingNodes) >= b.minNodes {
			return
		}
	}
	if len(b.siblingNodes) > 0 {
		b.tooFewNodes = would(fmt.Sprintf("leave %v on fewer than the %d nodes of minNodesPerWorkload", victim.Workload, b.minNodes))
	}
}
