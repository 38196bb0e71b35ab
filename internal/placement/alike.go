package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// FitAlike reports whether two Pending pods fit the same nodes. Unlike Pod.Interchangeable, it allows for labels,
// namespaces and owners that differ, if no filter goes by them.
func (s Schedulers) FitAlike(reader *cluster.Reader, a, b *cluster.Pod) bool {
	if a.Interchangeable(b) {
		return true
	}
	sameSpec := a.Template == b.Template && a.NamedNode == b.NamedNode && a.Nominated == b.Nominated && len(a.PVCs)+len(b.PVCs) == 0
	if !sameSpec {
		return false
	}
	// A default constraint takes its selector from the pod's Services, and a Service may select a single pod.
	if slices.ContainsFunc(s.profileOf(a).DefaultSpreads, isHard) {
		return false
	}
	if a.ReplicaMeta == b.ReplicaMeta {
		return !reader.IdentityMatters(a) && !reader.IdentityMatters(b)
	}
	return !labelsMayMatter(reader, a) && !labelsMayMatter(reader, b)
}

func labelsMayMatter(reader *cluster.Reader, pod *cluster.Pod) bool {
	return len(pod.Terms) > 0 || slices.ContainsFunc(pod.Spreads, isHard) || len(reader.TermsSelecting(pod.SharedMeta)) > 0
}
