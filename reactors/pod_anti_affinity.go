package reactors

import (
	"fmt"
	"iter"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// podAntiAffinity moves a pod that shares a domain with one that its required
// anti-affinity rules out. A victim counts as gone at once, so a pair loses one.
type podAntiAffinity struct{ policy.Selection }

func repels(term cluster.Term) bool { return term.Anti && term.Required() }

func together(view *rule.View, key string, a, b *cluster.Pod) bool {
	first, second := view.Node(a.Node), view.Node(b.Node)
	if first == nil || second == nil {
		return false
	}
	topology := view.Topology(key)
	return topology.Of(first) != cluster.NoDomain && topology.Of(first) == topology.Of(second)
}

func (r *podAntiAffinity) Concerns(view *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	repelledBy := func(pod *cluster.Pod) {
		for _, held := range view.TermsSelecting(pod.Identity) {
			for _, holder := range held.Holders.Pods {
				if repels(*held.Term) && holder.Key != pod.Key && together(view, held.TopologyKey, holder, pod) {
					concerned(rule.Subject{Node: holder.Node})
				}
			}
		}
	}
	switch node := view.Node(change.Node); {
	case change.Is(cluster.PlacementChanged) && node != nil && !change.Pod.Assumed:
		if slices.ContainsFunc(change.Pod.Terms, repels) {
			concerned(rule.Subject{Node: node.Name})
		}
		repelledBy(change.Pod)
	case change.Is(cluster.NodeScopeChanged):
		concerned(rule.Subject{Node: change.Node})
		if node != nil {
			for _, pod := range node.Pods {
				repelledBy(pod)
			}
		}
	case change.Is(cluster.NamespaceChanged):
		concerned(rule.Everything)
	}
}

func (r *podAntiAffinity) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	if subject == rule.Everything {
		return revisitNodes(view, func(node *cluster.Node) bool {
			return slices.ContainsFunc(node.Pods, func(pod *cluster.Pod) bool {
				return slices.ContainsFunc(pod.Terms, func(term cluster.Term) bool { return term.ReadsNamespaces() })
			})
		})
	}
	return judgeEach(candidates(view, subject, &r.Selection, nil), func(pod *cluster.Pod) *rule.Proposal {
		for i := range pod.Terms {
			term := &pod.Terms[i]
			if !repels(*term) || pod.Finished() {
				continue
			}
			if other := r.counterpart(view, pod, term); other != nil {
				return &rule.Proposal{
					Pod:      pod,
					Cause:    fmt.Sprintf("the pod's anti-affinity rules out pod %s, which has the same %s", other.Key, term.TopologyKey),
					Wait:     settling(view, pod, view.Node(pod.Node).LabelsSince([]string{term.TopologyKey}), 0),
					LapsesOn: cluster.NodeScopeChanged,
				}
			}
		}
		return nil
	})
}

func (r *podAntiAffinity) counterpart(view *rule.View, pod *cluster.Pod, term *cluster.Term) (first *cluster.Pod) {
	for cohort := range view.Candidates(term.Selector) {
		if !view.SurelySelects(term, pod.Identity, cohort.Identity) {
			continue
		}
		for _, other := range cohort.Pods {
			if other != pod && !other.Assumed && other.Live() && together(view, term.TopologyKey, pod, other) && (first == nil || other.Key < first.Key) {
				first = other
			}
		}
	}
	return first
}
