package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// This file has the filters and scorers that look only at the node itself.

// Selects reports whether the node matches the pod's nodeSelector and required node affinity, and is the
// node that the pod names, if it names one.
func Selects(pod *cluster.Pod, node *cluster.Node) bool {
	return (pod.NamedNode == "" || pod.NamedNode == node.Name) && pod.MatchesNode(node)
}

// firstUntoleratedTaint returns the first taint that keeps the pod off the node, or nil.
func firstUntoleratedTaint(terms *cluster.NodeTerms, node *cluster.Node) *v1.Taint {
	for i := range node.Taints {
		taint := &node.Taints[i].Taint
		if taint.Effect != v1.TaintEffectPreferNoSchedule && !terms.Tolerates(taint) {
			return taint
		}
	}
	return nil
}

func nodeNameFilter(q *Query) filter {
	pod := q.pod
	if pod.Node == "" || !q.reader.TemplateNamesNode(pod) {
		return nil
	}
	return func(node *cluster.Node) FilterStatus {
		return rejectIf(node.Name != pod.Node, notTheNamedNode)
	}
}

var cordonTaint = v1.Taint{Key: v1.TaintNodeUnschedulable, Effect: v1.TaintEffectNoSchedule}

func cordonFilter(q *Query) filter {
	if q.pod.Tolerates(&cordonTaint) {
		return nil
	}
	return func(node *cluster.Node) FilterStatus {
		return rejectIf(node.Cordoned, cordoned)
	}
}

func taintFilter(q *Query) filter {
	terms := q.pod.NodeTerms
	return func(node *cluster.Node) FilterStatus {
		if taint := firstUntoleratedTaint(terms, node); taint != nil {
			return FilterStatus{Reason: untoleratedTaint, Subject: taint.Key}
		}
		return FilterStatus{}
	}
}

func nodeAffinityFilter(q *Query) filter {
	if q.pod.NamedNode == "" && !q.pod.HasRequirements() && !q.profile.AddedAffinity.HasRequirements() {
		return nil
	}
	return func(node *cluster.Node) FilterStatus {
		if !q.profile.AddedAffinity.MatchesNode(node) {
			return FilterStatus{Reason: outsideAddedAffinity}
		}
		return rejectIf(!Selects(q.pod, node), outsideNodeAffinity)
	}
}

// scoreTaints favours the nodes with the fewest PreferNoSchedule taints that the pod does not tolerate.
func scoreTaints(s *scenario, nodes []*cluster.Node, scores []int64) {
	for i, node := range nodes {
		for j := range node.Taints {
			taint := &node.Taints[j].Taint
			if taint.Effect == v1.TaintEffectPreferNoSchedule && !s.pod.Tolerates(taint) {
				scores[i]++
			}
		}
	}
	normalize(scores)
	for i := range scores {
		scores[i] = maxScore - scores[i]
	}
}

// scoreNodeAffinity adds up the preferred terms of the pod and of the scheduler's addedAffinity.
func scoreNodeAffinity(s *scenario, nodes []*cluster.Node, scores []int64) {
	if !s.pod.HasPreferences() && !s.profile.AddedAffinity.HasPreferences() {
		return
	}
	podPreference := s.reader.Preferences(&s.pod.NodeAffinity)
	addedPreference := s.reader.Preferences(&s.profile.AddedAffinity)
	for i, node := range nodes {
		scores[i] = podPreference(node) + addedPreference(node)
	}
	normalize(scores)
}

// scoreImages favours the nodes that have pulled the pod's images. An image counts for less if few nodes have it.
func scoreImages(s *scenario, nodes []*cluster.Node, scores []int64) {
	const (
		minBytes             = 23 << 20
		maxBytesPerContainer = 1000 << 20
	)
	isPulled := func(image cluster.ImageID) bool { return s.reader.NodesWithImage(image) > 0 }
	if !slices.ContainsFunc(s.pod.Images, isPulled) {
		return
	}
	for _, image := range s.pod.Images {
		shareOfNodes := float64(s.reader.NodesWithImage(image)) / float64(len(s.reader.Nodes()))
		if shareOfNodes == 0 {
			continue
		}
		for i, node := range nodes {
			scores[i] += int64(float64(node.ImageSize(image)) * shareOfNodes)
		}
	}
	maxBytes := maxBytesPerContainer * int64(len(s.pod.Images))
	for i, bytes := range scores {
		clamped := min(max(bytes, minBytes), maxBytes)
		scores[i] = maxScore * (clamped - minBytes) / (maxBytes - minBytes)
	}
}
