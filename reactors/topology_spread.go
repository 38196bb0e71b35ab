package reactors

import (
	"cmp"
	"fmt"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// topologySpread is the rule RemovePodsViolatingTopologySpreadConstraint. Each of its moves brings one of the
// pod's constraints closer to holding. It worsens no other, except a soft one for the sake of a hard one.
type topologySpread struct {
	policy.Selection
	// Constraints lists the values of whenUnsatisfiable that the rule acts on.
	Constraints []v1.UnsatisfiableConstraintAction `json:"constraints"`
	// IncludeSoft is how release 0.27 of the community descheduler asks for both kinds. Complete turns it into Constraints.
	IncludeSoft bool `json:"includeSoftConstraints"`
	// NodeFit, if false, lets a replacement wait for a new node in a domain that is short of pods and has no room.
	NodeFit bool `json:"topologyBalanceNodeFit"`
}

func defaultTopologySpread() *topologySpread { return &topologySpread{NodeFit: true} }

func (r *topologySpread) Complete(path *field.Path) field.ErrorList {
	errs := r.Selection.Complete(path)
	supported := []v1.UnsatisfiableConstraintAction{v1.DoNotSchedule, v1.ScheduleAnyway}
	for i, kind := range r.Constraints {
		if !slices.Contains(supported, kind) {
			errs = append(errs, field.NotSupported(path.Child("constraints").Index(i), kind, supported))
		}
	}
	if r.IncludeSoft {
		if len(r.Constraints) > 0 {
			errs = append(errs, field.Forbidden(path.Child("includeSoftConstraints"), "is an older form of constraints; give only one"))
		}
		r.Constraints = supported
		r.IncludeSoft = false
	}
	if len(r.Constraints) == 0 {
		r.Constraints = []v1.UnsatisfiableConstraintAction{v1.DoNotSchedule}
	}
	r.Constraints = slices.Compact(slices.Sorted(slices.Values(r.Constraints)))
	return errs
}

func (r *topologySpread) KeysFor(view *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	switch {
	case change.Is(cluster.PlacementChanged) && change.Node != "":
		pod := change.Pod
		if pod.Workload != nil && len(pod.Spreads) > 0 {
			enqueue(rule.Subject{Group: pod.Workload.ID})
		}
		// The pod also counts in the constraints of other workloads that select it.
		for class := range view.SpreadOver(pod.SharedMeta) {
			if class.Workload != nil {
				enqueue(rule.Subject{Group: class.Workload.ID})
			}
		}
	case change.Is(cluster.PodChanged):
		enqueueIfChanged(r, view, change, enqueue)
	case change.Is(cluster.AnyNodeChange):
		enqueue(rule.Everything)
	}
}

func (*topologySpread) mayHaveCandidates(node *cluster.Node) bool { return node.PodsWithSpread > 0 }

func (r *topologySpread) isCandidate(_ *cluster.Node, pod *cluster.Pod) bool {
	return len(pod.Spreads) > 0 && r.Selects(pod.Namespace, pod.Labels)
}

func (r *topologySpread) React(view *rule.View, subject rule.Subject) []rule.Action {
	return reactByWorkload(r, view, subject)
}

// crowding says how much a pod's leaving would help.
type crowding struct {
	// constraints counts the constraints that would come closer to holding.
	constraints int64
	// podsInDomains adds up the pods that those constraints count in the pod's domains.
	podsInDomains int64
}

func (r *topologySpread) selectVictims(view *rule.View, pods []*cluster.Pod) ([]*cluster.Pod, stepBuilder) {
	skews := map[*cluster.Template][]*placement.Skew{}
	crowdingOf := map[*cluster.Pod]crowding{}
	var victims []*cluster.Pod
	for _, pod := range pods {
		node := view.Node(pod.Node)
		if !r.isCandidate(node, pod) {
			continue
		}
		if _, counted := skews[pod.Template]; !counted {
			skews[pod.Template] = view.Schedulers.Skews(view.Reader, pod, r.Constraints)
		}
		var crowded crowding
		for _, skew := range skews[pod.Template] {
			if skew.Crowded(node) {
				crowded.constraints++
				crowded.podsInDomains += skew.Pods(node)
			}
		}
		if crowded.constraints > 0 {
			victims = append(victims, pod)
			crowdingOf[pod] = crowded
		}
	}
	victims = r.crowdedWithoutStandIns(view, victims)
	sortVictims(view, victims, func(a, b *cluster.Pod) int {
		return cmp.Or(
			cmp.Compare(crowdingOf[b].constraints, crowdingOf[a].constraints),
			cmp.Compare(crowdingOf[b].podsInDomains, crowdingOf[a].podsInDomains),
		)
	})
	stepFor := func(pod *cluster.Pod) *rule.Step { return r.stepFor(pod, view.Node(pod.Node), skews[pod.Template]) }
	return victims, stepFor
}

// crowdedWithoutStandIns drops the victims whose domain is crowded only by replacements that are expected there.
// Those may land elsewhere, as they do when more nodes have joined since their moves began.
func (r *topologySpread) crowdedWithoutStandIns(view *rule.View, victims []*cluster.Pod) []*cluster.Pod {
	if len(victims) == 0 || len(view.Moves.OfWorkload(view.Workload(victims[0]))) == 0 {
		return victims
	}
	arrived := view.Moves.OnlyArrived(victims[0].Namespace)
	skews := map[*cluster.Template][]*placement.Skew{}
	return slices.DeleteFunc(victims, func(pod *cluster.Pod) bool {
		if _, counted := skews[pod.Template]; !counted {
			skews[pod.Template] = view.Schedulers.Skews(arrived, pod, r.Constraints)
		}
		return !slices.ContainsFunc(skews[pod.Template], func(skew *placement.Skew) bool { return skew.Crowded(view.Node(pod.Node)) })
	})
}

func (r *topologySpread) stepFor(pod *cluster.Pod, from *cluster.Node, skews []*placement.Skew) *rule.Step {
	firstViolated := slices.IndexFunc(skews, func(skew *placement.Skew) bool { return skew.Crowded(from) })
	violated := skews[firstViolated]
	isHardAndViolated := func(skew *placement.Skew) bool { return skew.Hard() && skew.Crowded(from) }
	return &rule.Step{
		Pod: pod,
		Cause: fmt.Sprintf("%s=%s has %d of the pods that it spreads with, which breaks its maxSkew of %d",
			violated.TopologyKey, from.Labels[violated.TopologyKey], violated.Pods(from), violated.MaxSkew),
		Purpose: rule.FixConstraint,
		Timing:  rule.Timing{LapsesOn: cluster.AnyNodeChange},
		Destination: rule.Destination{
			// Only a hard constraint keeps the replacement out of the crowded domain.
			MayAwaitNode: !r.NodeFit && slices.ContainsFunc(skews, isHardAndViolated),
			// Improves need not test the other constraints, because the guard keeps a move from worsening them.
			Improves: func(view *rule.View, to *cluster.Node) bool {
				return !topologyChanged(view, skews) && view.InScope(to) && improvesAny(skews, view.Node(pod.Node), to)
			},
			Ineffective: func(view *rule.View, to *cluster.Node) bool { return r.gainedNothing(view, pod, to, skews) },
		},
	}
}

// gainedNothing judges a move whose replacement has arrived, by what taking it back would do. It counts the pods
// again, because the planned skews have the other moves' replacements where they were expected to land.
func (r *topologySpread) gainedNothing(view *rule.View, victim *cluster.Pod, to *cluster.Node, planned []*placement.Skew) bool {
	from := view.Node(victim.Node)
	if from == nil {
		return false
	}
	skews := view.Schedulers.Skews(view.Moves.OnlyArrived(victim.Namespace), victim, r.Constraints)
	if topologyChanged(view, planned) {
		// The move is not to blame for a constraint that new nodes have turned against it.
		return !worsensAny(skews, to, from)
	}
	return !worsensOverall(skews, to, from)
}

// topologyChanged reports whether nodes have come, gone or been relabelled since the skews were counted.
func topologyChanged(view *rule.View, skews []*placement.Skew) bool {
	return slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return !view.Current(skew.Topology) })
}

func improvesAny(skews []*placement.Skew, from, to *cluster.Node) bool {
	return slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return skew.Gain(from, to) > 0 })
}

func worsensAny(skews []*placement.Skew, from, to *cluster.Node) bool {
	return slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return skew.Gain(from, to) < 0 })
}

// worsensOverall reports whether a move worsens some constraint and improves none. Worsening a hard
// constraint outweighs the soft ones.
func worsensOverall(skews []*placement.Skew, from, to *cluster.Node) bool {
	hard := slices.DeleteFunc(slices.Clone(skews), func(skew *placement.Skew) bool { return !skew.Hard() })
	if worsensAny(hard, from, to) {
		skews = hard
	}
	return worsensAny(skews, from, to) && !improvesAny(skews, from, to)
}
