package reactors

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// topologySpread mends skews. Each move leaves one of the pod's constraints a move
// closer to holding, and none further from it, except a soft one for the sake of a hard one.
type topologySpread struct {
	policy.Selection
	Kinds []v1.UnsatisfiableConstraintAction `json:"constraints"`
	// NodeFit changes nothing: an optional move always needs a place to go.
	NodeFit bool `json:"topologyBalanceNodeFit"`
}

func defaultTopologySpread() *topologySpread { return &topologySpread{NodeFit: true} }

func (r *topologySpread) Complete(path *field.Path) field.ErrorList {
	errs := r.Selection.Complete(path)
	kinds := []v1.UnsatisfiableConstraintAction{v1.DoNotSchedule, v1.ScheduleAnyway}
	for i, kind := range r.Kinds {
		if !slices.Contains(kinds, kind) {
			errs = append(errs, field.NotSupported(path.Child("constraints").Index(i), kind, kinds))
		}
	}
	if len(r.Kinds) == 0 {
		r.Kinds = kinds[:1]
	}
	r.Kinds = slices.Compact(slices.Sorted(slices.Values(r.Kinds)))
	return errs
}

func (r *topologySpread) Concerns(view *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	switch {
	case change.Is(cluster.PlacementChanged) && change.Node != "":
		if pod := change.Pod; pod.Workload != nil && len(pod.Spreads) > 0 {
			concerned(rule.Subject{Group: pod.Workload.ID})
		}
		for cohort := range view.SpreadOver(change.Pod.Identity) {
			if cohort.Workload != nil {
				concerned(rule.Subject{Group: cohort.Workload.ID})
			}
		}
	case change.Is(cluster.AnyNodeChange):
		concerned(rule.Everything)
	}
}

func (r *topologySpread) applies(_ *cluster.Node, pod *cluster.Pod) bool {
	return len(pod.Spreads) > 0 && r.Selects(pod.Namespace, pod.Labels)
}

func (r *topologySpread) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return byWorkload(view, subject, func(node *cluster.Node) bool { return node.Spreading > 0 }, r.applies, func(pods []*cluster.Pod) iter.Seq[*rule.Proposal] {
		return bestFirst(func() ([]*cluster.Pod, func(*cluster.Pod) *rule.Proposal) {
			skews := map[*cluster.Template][]*placement.Skew{}
			// crowding is the number of constraints that a pod's going would help, and then
			// the pods that it shares their domains with.
			crowding := map[*cluster.Pod][2]int64{}
			var victims []*cluster.Pod
			for _, pod := range pods {
				if !pod.Live() || !r.applies(nil, pod) {
					continue
				}
				if _, known := skews[pod.Template]; !known {
					skews[pod.Template] = view.Schedulers.Skews(view.State, pod, r.Kinds)
				}
				var c [2]int64
				for _, skew := range skews[pod.Template] {
					if node := view.Node(pod.Node); skew.Crowded(node) {
						c = [2]int64{c[0] + 1, c[1] + skew.Pods(node)}
					}
				}
				if c[0] > 0 {
					victims, crowding[pod] = append(victims, pod), c
				}
			}
			sortVictims(view, victims, func(a, b *cluster.Pod) int {
				return cmp.Or(cmp.Compare(crowding[b][0], crowding[a][0]), cmp.Compare(crowding[b][1], crowding[a][1]))
			})
			return victims, func(pod *cluster.Pod) *rule.Proposal { return r.propose(view, pod, skews[pod.Template]) }
		})
	})
}

func (r *topologySpread) propose(view *rule.View, pod *cluster.Pod, skews []*placement.Skew) *rule.Proposal {
	from := view.Node(pod.Node)
	worst := skews[slices.IndexFunc(skews, func(skew *placement.Skew) bool { return skew.Crowded(from) })]
	return &rule.Proposal{
		Pod: pod,
		Cause: fmt.Sprintf("%s=%s has %d of the pods that it spreads with, which breaks its maxSkew of %d",
			worst.TopologyKey, from.Labels[worst.TopologyKey], worst.Pods(from), worst.MaxSkew),
		Optional: true, Mends: true, LapsesOn: cluster.AnyNodeChange,
		// The guard keeps the move from worsening another constraint, and says so.
		Helps: func(to *cluster.Node) bool {
			return !outdated(view, skews, from) && view.InScope(to) && gains(skews, from, to)
		},
		Futile: func(to *cluster.Node) bool {
			if outdated(view, skews, from) {
				return r.wouldReturnFreely(view, pod, to)
			}
			return !gainsOnBalance(skews, from, to)
		},
	}
}

// wouldReturnFreely judges a move after nodes have come or gone. It gained nothing if no
// constraint would lose by the replacement's going back to the victim's node.
func (r *topologySpread) wouldReturnFreely(view *rule.View, victim *cluster.Pod, to *cluster.Node) bool {
	from := view.Node(victim.Node)
	if from == nil {
		return false
	}
	skews := view.Schedulers.Skews(view.State, victim, r.Kinds)
	return !slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return skew.Gain(to, from) < 0 })
}

// outdated reports whether the nodes have changed since the skews were counted.
func outdated(view *rule.View, skews []*placement.Skew, from *cluster.Node) bool {
	return view.Node(from.Name) != from || slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return !view.Current(skew.Topology) })
}

func gains(skews []*placement.Skew, from, to *cluster.Node) bool {
	return slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return skew.Gain(from, to) > 0 })
}

// gainsOnBalance is false if the move costs one constraint what it gains another. A hard
// constraint outweighs the soft ones.
func gainsOnBalance(skews []*placement.Skew, from, to *cluster.Node) bool {
	hard := slices.DeleteFunc(slices.Clone(skews), func(skew *placement.Skew) bool { return !skew.Hard() })
	if gains(hard, from, to) {
		skews = hard
	}
	loses := slices.ContainsFunc(skews, func(skew *placement.Skew) bool { return skew.Gain(from, to) < 0 })
	return gains(skews, from, to) && !loses
}
