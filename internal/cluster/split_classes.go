package cluster

import (
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
)

// SplitFor returns classes of which the selector selects either all pods or none. Those are the given ones, unless the
// selector reads an identity label. Then each pod that has such labels gets a class of its own.
func SplitFor(selector labels.Selector, classes iter.Seq[*EquivalenceClass]) iter.Seq[*EquivalenceClass] {
	if !readsIdentity(selector) {
		return classes
	}
	return func(yield func(*EquivalenceClass) bool) {
		for class := range classes {
			for _, part := range class.splitByIdentity() {
				if !yield(part) {
					return
				}
			}
		}
	}
}

// IdentityMatters reports whether a spread constraint or an affinity term, the pod's own or another's, could tell the
// pod from its replicas.
func (r *Reader) IdentityMatters(pod *Pod) bool {
	for i := range pod.Spreads {
		matchesIdentity := slices.ContainsFunc(pod.Spreads[i].MatchLabelKeys, isIdentityKey)
		if matchesIdentity || readsIdentity(pod.spreadSelectors[i]) {
			return true
		}
	}
	return slices.ContainsFunc(pod.Terms, func(term Term) bool { return readsIdentity(term.Selector) }) ||
		slices.ContainsFunc(r.TermsSelecting(pod.SharedMeta), func(held HeldTerm) bool { return readsIdentity(held.Selector) })
}

// readsIdentity reports whether a selector can tell apart the pods of a StatefulSet or an indexed Job.
func readsIdentity(selector labels.Selector) bool { return readsAnyLabel(selector, identityKeys...) }

// readsAnyLabel reports whether a selector has a requirement on one of the label keys.
func readsAnyLabel(selector labels.Selector, keys ...string) bool {
	requirements, _ := selector.Requirements()
	for i := range requirements {
		if slices.Contains(keys, requirements[i].Key()) {
			return true
		}
	}
	return false
}

func (c *EquivalenceClass) splitByIdentity() []*EquivalenceClass {
	hasIdentity := func(pod *Pod) bool { return pod.Labels.identity != nil }
	if !slices.ContainsFunc(c.Pods, hasIdentity) {
		return []*EquivalenceClass{c}
	}
	parts := make([]*EquivalenceClass, len(c.Pods))
	for i, pod := range c.Pods {
		parts[i] = &EquivalenceClass{SharedMeta: pod.SharedMeta, Template: c.Template, Pods: c.Pods[i : i+1]}
	}
	return parts
}
