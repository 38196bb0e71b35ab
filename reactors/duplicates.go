package reactors

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// duplicates cuts each node down to its share of a controller's pods.
type duplicates struct {
	Namespaces    policy.Namespaces `json:"namespaces"`
	ExcludeOwners []string          `json:"excludeOwnerKinds"`
}

func (r *duplicates) Complete(path *field.Path) field.ErrorList {
	return r.Namespaces.Validate(path.Child("namespaces"))
}

func (r *duplicates) applies(pod *cluster.Pod) bool {
	return pod.Workload != nil && r.Namespaces.Has(pod.Namespace) && !ownedByAny(pod, r.ExcludeOwners)
}

func (r *duplicates) Excuse(_ *rule.View, pod *cluster.Pod) string {
	if pod.Workload != nil && !r.applies(pod) {
		return "the rule's namespaces or excludeOwnerKinds leave it out"
	}
	return ""
}

func twins(a, b *cluster.Pod) bool {
	return a.ControllerUID == b.ControllerUID && slices.Equal(a.Images, b.Images)
}

func hasKin(node *cluster.Node) bool { return node.Kin > 0 }

func doubled(node *cluster.Node, pod *cluster.Pod) bool {
	return hasKin(node) && slices.ContainsFunc(node.Pods, func(other *cluster.Pod) bool { return other != pod && other.Live() && twins(pod, other) })
}

func (r *duplicates) Concerns(_ *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	switch {
	case change.Is(cluster.PlacementChanged) && change.Node != "" && r.applies(change.Pod):
		concerned(rule.Subject{Group: change.Pod.Workload.ID})
	case change.Is(cluster.OwnerChanged): // its template may name a node
		concerned(rule.Subject{Group: change.ID})
	case change.Is(cluster.AnyNodeChange):
		concerned(rule.Everything)
	}
}

// share is how the twins of one pod lie.
type share struct {
	example *cluster.Pod
	onNode  map[string]int
	// most is what a node may have of them.
	most int
}

func shareOf(view *rule.View, pod *cluster.Pod) *share {
	s, size := &share{example: pod, onNode: map[string]int{}}, 0
	for _, other := range view.Siblings(pod) {
		if other.Live() && twins(pod, other) && view.InScope(view.Node(other.Node)) {
			s.onNode[other.Node]++
			size++
		}
	}
	// With a node for each pod, more nodes change nothing.
	nodes, query := 0, view.Schedulers.AskOfNodes(view.State, pod)
	for _, node := range view.Nodes() {
		if view.InScope(node) && !node.Virtual && query.Admit(node).Fits() {
			if nodes++; nodes >= size {
				break
			}
		}
	}
	if s.most = size; nodes > 1 {
		s.most = (size + nodes - 1) / nodes
	}
	return s
}

func (r *duplicates) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return byWorkload(view, subject, hasKin, doubled, func(pods []*cluster.Pod) iter.Seq[*rule.Proposal] {
		return bestFirst(func() ([]*cluster.Pod, func(*cluster.Pod) *rule.Proposal) {
			var shares []*share
			of := func(pod *cluster.Pod) *share {
				i := slices.IndexFunc(shares, func(s *share) bool { return twins(s.example, pod) })
				if i < 0 {
					i, shares = len(shares), append(shares, shareOf(view, pod))
				}
				return shares[i]
			}
			victims := slices.DeleteFunc(slices.Clone(pods), func(pod *cluster.Pod) bool {
				return !pod.Live() || !r.applies(pod) || !doubled(view.Node(pod.Node), pod) || of(pod).onNode[pod.Node] <= of(pod).most
			})
			sortVictims(view, victims, func(a, b *cluster.Pod) int { return cmp.Compare(of(b).onNode[b.Node], of(a).onNode[a.Node]) })
			return victims, func(pod *cluster.Pod) *rule.Proposal { return r.propose(view, pod, of(pod)) }
		})
	})
}

func (r *duplicates) propose(view *rule.View, pod *cluster.Pod, s *share) *rule.Proposal {
	return &rule.Proposal{
		Pod:      pod,
		Cause:    fmt.Sprintf("node %s has %d pods of %v, and its share is %d", pod.Node, s.onNode[pod.Node], pod.Workload, s.most),
		Optional: true, Mends: true, LapsesOn: cluster.AnyNodeChange,
		Helps: func(node *cluster.Node) bool { return view.InScope(node) && s.onNode[node.Name] < s.most },
		Futile: func(node *cluster.Node) bool {
			return countArrived(node, func(other *cluster.Pod) bool { return other.Live() && twins(pod, other) }) > s.most
		},
	}
}

func (r *duplicates) Objects(view *rule.View, move *rule.Proposal) func(*cluster.Node) bool {
	pod := move.Pod
	if !r.applies(pod) {
		return nil
	}
	s := shareOf(view, pod)
	return func(node *cluster.Node) bool {
		return view.InScope(node) && s.onNode[node.Name] >= max(s.most, 1) && s.onNode[pod.Node] <= s.most
	}
}
