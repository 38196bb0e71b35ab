package placement

import (
	"iter"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// spread is one topology spread constraint of a pod, with the number of matching pods in each domain.
type spread struct {
	*v1.TopologySpreadConstraint
	domainCounts
	pod      *cluster.Pod
	selector labels.Selector
	// siblingsOnly narrows the selector to the pods of the same controller.
	siblingsOnly bool
	// maxCount is the most pods that a domain may already have and still take this one. Only the filter sets it.
	maxCount int64
}

// spreadsOf returns the pod's constraints that have the given whenUnsatisfiable, with nothing counted yet.
// A pod that has no constraint of its own gets the scheduler's defaults.
func spreadsOf(s *scenario, action v1.UnsatisfiableConstraintAction) []*spread {
	pod := s.pod
	constraints := pod.Spreads
	usesDefaults := len(constraints) == 0
	if usesDefaults {
		constraints = s.profile.DefaultSpreads
	}
	var spreads []*spread
	for i := range constraints {
		constraint := &constraints[i]
		if constraint.WhenUnsatisfiable != action {
			continue
		}
		sp := &spread{TopologySpreadConstraint: constraint, pod: pod}
		if usesDefaults {
			// A default constraint counts the pods that are behind the same Services and have the same controller.
			sp.selector = labels.SelectorFromValidatedSet(s.reader.ServiceLabels(pod.SharedMeta))
			sp.siblingsOnly = pod.OwnedBy(cluster.KindReplicaSet) ||
				pod.OwnedBy(cluster.KindStatefulSet) ||
				pod.OwnedBy(cluster.KindReplicationController)
			if sp.selector.Empty() && !sp.siblingsOnly {
				return nil
			}
		} else {
			sp.selector = constraintSelector(constraint, pod.Labels)
		}
		sp.domainCounts = s.newDomainCounts(sp.TopologyKey)
		spreads = append(spreads, sp)
	}
	return spreads
}

// constraintSelector combines a constraint's labelSelector with its matchLabelKeys.
func constraintSelector(constraint *v1.TopologySpreadConstraint, podLabels labels.Labels) labels.Selector {
	selector := cluster.ParseSelector(constraint.LabelSelector)
	for _, key := range constraint.MatchLabelKeys {
		value, ok := podLabels.Lookup(key)
		if !ok {
			continue
		}
		sameValue, err := labels.NewRequirement(key, selection.Equals, []string{value})
		if err == nil {
			selector = selector.Add(*sameValue)
		}
	}
	return selector
}

func (sp *spread) selects(other *cluster.SharedMeta) bool {
	return other.Namespace == sp.pod.Namespace &&
		(!sp.siblingsOnly || other.ControllerUID == sp.pod.ControllerUID) &&
		sp.selector.Matches(other.Labels)
}

// includes applies the constraint's nodeAffinityPolicy and nodeTaintsPolicy.
func (sp *spread) includes(node *cluster.Node) bool {
	if sp.honorsAffinity() && !Selects(sp.pod, node) {
		return false
	}
	return !sp.honorsTaints() || firstUntoleratedTaint(sp.pod.NodeTerms, node) == nil
}

func (sp *spread) honorsAffinity() bool {
	return ptr.Deref(sp.NodeAffinityPolicy, v1.NodeInclusionPolicyHonor) != v1.NodeInclusionPolicyIgnore
}

func (sp *spread) honorsTaints() bool {
	return ptr.Deref(sp.NodeTaintsPolicy, v1.NodeInclusionPolicyIgnore) != v1.NodeInclusionPolicyIgnore
}

// countPods calls count with nodes and the number of pods there that the constraint counts, which is never
// zero. A node may come several times.
func (sp *spread) countPods(s *scenario, count func(node *cluster.Node, pods int64)) {
	var classes iter.Seq[*cluster.EquivalenceClass]
	if sp.siblingsOnly {
		classes = cluster.SplitFor(sp.selector, slices.Values(s.reader.SiblingClasses(s.pod)))
	} else {
		classes = s.reader.Candidates(sp.selector)
	}
	// In the scheduler, an empty selector counts nominated pods and no others.
	nominatedOnly := !sp.siblingsOnly && sp.selector.Empty()
	victimsNode := s.victim.Node
	// The scheduler may have bound a Pending victim since the caller looked it up.
	if current := s.reader.Pod(s.victim.Key); s.victim.Same(current) {
		victimsNode = current.Node
	}
	for class := range classes {
		if !sp.selects(class.SharedMeta) {
			continue
		}
		for name, pods := range class.ByNode() {
			node := s.reader.Node(name)
			if node == nil {
				continue
			}
			counted := int64(len(pods))
			if nominatedOnly || node.HasLeavingPods() || name == victimsNode {
				counted = sp.countStaying(s, pods, nominatedOnly)
			}
			if counted > 0 {
				count(node, counted)
			}
		}
	}
}

func (sp *spread) countStaying(s *scenario, pods []*cluster.Pod, nominatedOnly bool) int64 {
	var count int64
	for _, pod := range pods {
		if sp.stays(s, pod) && (!nominatedOnly || pod.Nominated != "") {
			count++
		}
	}
	return count
}

// stays is false for a pod that is leaving. It is also false for the victim, unless that keeps running and still matches.
func (sp *spread) stays(s *scenario, pod *cluster.Pod) bool {
	if !pod.Same(s.victim) {
		return pod.Live()
	}
	// A released pod loses its controller and its pod-template-hash label.
	return s.victimState == victimReleased && !sp.siblingsOnly && !cluster.ReadsHash(sp.selector)
}

// hasAllTopologyKeys reports whether the node has a label for the topology key of every constraint.
func hasAllTopologyKeys(node *cluster.Node, spreads []*spread) bool {
	return !slices.ContainsFunc(spreads, func(sp *spread) bool { return !sp.hasDomain(node) })
}
