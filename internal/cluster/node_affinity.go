package cluster

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
)

// NodeAffinity is a parsed nodeSelector and node affinity. The zero value
// accepts any node and prefers none.
type NodeAffinity struct {
	// NodeLabelKeys are the node labels that any part of it reads.
	NodeLabelKeys []string

	required  *nodeaffinity.RequiredNodeAffinity
	preferred *nodeaffinity.PreferredSchedulingTerms
	readsName bool
	// matches and mismatches are the two results that a node can cache for the required terms.
	matches, mismatches *affinityMatch
}

// affinityMatch is a cached result of MatchesNode. Each NodeAffinity allocates its own two, so the
// pointer also identifies the affinity that the result belongs to.
type affinityMatch struct{ matched bool }

// NewNodeAffinity parses a selector and an affinity, either of which may be nil.
func NewNodeAffinity(selector map[string]string, affinity *v1.NodeAffinity) NodeAffinity {
	a := NodeAffinity{NodeLabelKeys: slices.Collect(maps.Keys(selector))}
	terms := requiredNodeTerms(affinity)
	if len(selector) > 0 || len(terms) > 0 {
		a.required = new(nodeaffinity.NewRequiredNodeAffinity(selector, &v1.Affinity{NodeAffinity: affinity}))
		a.matches = &affinityMatch{matched: true}
		a.mismatches = &affinityMatch{matched: false}
	}
	if affinity != nil && len(affinity.PreferredDuringSchedulingIgnoredDuringExecution) > 0 {
		a.preferred, _ = nodeaffinity.NewPreferredSchedulingTerms(affinity.PreferredDuringSchedulingIgnoredDuringExecution)
		for _, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
			terms = append(slices.Clip(terms), term.Preference)
		}
	}
	for _, term := range terms {
		a.readsName = a.readsName || len(term.MatchFields) > 0
		for _, expression := range term.MatchExpressions {
			a.NodeLabelKeys = append(a.NodeLabelKeys, expression.Key)
		}
	}
	return a
}

// asObject returns the node in the form that the upstream affinity helpers take. The name is left out
// unless it is needed: the helpers copy it into a new map on every call, which costs more than the matching.
func (n *Node) asObject(named bool) *v1.Node {
	object := &v1.Node{ObjectMeta: metav1.ObjectMeta{Labels: n.Labels}}
	if named {
		object.Name = n.Name
	}
	return object
}

// MatchesNode reports whether the node satisfies the selector and the required
// terms.
func (a *NodeAffinity) MatchesNode(node *Node) bool {
	if a.required == nil {
		return true
	}
	if node.lastMatch == nil {
		return false // The node is known only from its pods.
	}
	if last := node.lastMatch.Load(); last == a.matches || last == a.mismatches {
		return last.matched
	}
	// As in the scheduler, a term that does not parse matches nothing.
	answer := a.mismatches
	if matched, _ := a.required.Match(node.asObject(a.readsName)); matched {
		answer = a.matches
	}
	node.lastMatch.Store(answer)
	return answer.matched
}

// HasRequirements reports whether there is a selector or a required term.
func (a *NodeAffinity) HasRequirements() bool { return a.required != nil }

// HasPreferences reports whether there are preferred terms.
func (a *NodeAffinity) HasPreferences() bool { return a.preferred != nil }

// Preference sums the weights of the preferred terms that the node satisfies.
func (a *NodeAffinity) Preference(node *Node) int64 {
	if a.preferred == nil {
		return 0
	}
	return a.preferred.Score(node.asObject(a.readsName))
}

// onlyHost returns the one hostname that a selector and an affinity allow, if
// there is just one.
func onlyHost(selector map[string]string, affinity *v1.NodeAffinity) string {
	if host := selector[v1.LabelHostname]; host != "" {
		return host
	}
	var host string
	for _, term := range requiredNodeTerms(affinity) {
		i := slices.IndexFunc(term.MatchExpressions, func(r v1.NodeSelectorRequirement) bool {
			return r.Key == v1.LabelHostname && r.Operator == v1.NodeSelectorOpIn && len(r.Values) == 1
		})
		if i < 0 {
			return ""
		}
		allowed := term.MatchExpressions[i].Values[0]
		if host != "" && host != allowed {
			return ""
		}
		host = allowed
	}
	return host
}

func requiredNodeTerms(affinity *v1.NodeAffinity) []v1.NodeSelectorTerm {
	if affinity == nil || affinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return affinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// splitNamedNode takes out a required node affinity that does nothing but name
// one node, which is how the DaemonSet controller places its pods.
func splitNamedNode(affinity *v1.Affinity) (rest *v1.Affinity, node string) {
	if affinity == nil {
		return nil, ""
	}
	terms := requiredNodeTerms(affinity.NodeAffinity)
	if len(terms) != 1 || len(terms[0].MatchExpressions) > 0 || len(terms[0].MatchFields) != 1 {
		return affinity, ""
	}
	field := terms[0].MatchFields[0]
	if field.Key != metav1.ObjectNameField || field.Operator != v1.NodeSelectorOpIn || len(field.Values) != 1 {
		return affinity, ""
	}
	rest = affinity.DeepCopy()
	rest.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	return rest, field.Values[0]
}
