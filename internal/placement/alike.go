package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// FitAlike reports whether two Pending pods fit the same nodes. Unlike Pod.Interchangeable, it allows for labels,
// namespaces and owners that differ, if no filter goes by them.
func (s Schedulers) FitAlike(reader *cluster.Reader, a, b *cluster.Pod) bool {
	if a.Interchangeable(b) {
		return true
	}
	sameSpec := a.Template == b.Template && a.NamedNode == b.NamedNode && a.Nominated == b.Nominated && len(a.PVCs)+len(b.PVCs) == 0
	return sameSpec && !s.labelsMayMatter(reader, a) && !s.labelsMayMatter(reader, b)
}

func (s Schedulers) labelsMayMatter(reader *cluster.Reader, pod *cluster.Pod) bool {
	isHard := func(constraint v1.TopologySpreadConstraint) bool {
		return constraint.WhenUnsatisfiable == v1.DoNotSchedule
	}
	return len(pod.Terms) > 0 ||
		slices.ContainsFunc(pod.Spreads, isHard) ||
		slices.ContainsFunc(s.profileOf(pod).DefaultSpreads, isHard) ||
		len(reader.TermsSelecting(pod.SharedMeta)) > 0
}
