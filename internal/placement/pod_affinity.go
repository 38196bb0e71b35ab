package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// This file has the filters and the scorer of the InterPodAffinity plugin.

// podAffinityFilter checks the pod's required affinity terms. As in the scheduler, another pod counts as
// a match only if all the terms select it.
func podAffinityFilter(q *Query) filter {
	var terms []*cluster.Term
	for i := range q.pod.Terms {
		term := &q.pod.Terms[i]
		if term.Required() && !term.Anti {
			recordRequiredTerm(q, term)
			terms = append(terms, term)
		}
	}
	if len(terms) == 0 {
		return nil
	}

	matches := make(countsByKey, len(terms))
	for i, term := range terms {
		matches[i] = q.newDomainCounts(term.TopologyKey)
	}
	candidates := q.reader.Candidates(terms[0].Selector)
	for _, term := range terms[1:] {
		candidates = cluster.SplitFor(term.Selector, candidates)
	}
	for class := range candidates {
		if !allTermsSelect(&q.scenario, terms, class.SharedMeta) {
			continue
		}
		for _, node := range q.boundPods(class) {
			for _, counts := range matches {
				counts.add(node, 1)
			}
		}
	}
	// The first of a group of pods that have affinity to each other needs no match, or none could ever start.
	isFirstOfGroup := allTermsSelect(&q.scenario, terms, q.pod.SharedMeta) && matches.isEmpty()

	return func(node *cluster.Node) FilterStatus {
		for _, counts := range matches {
			met := counts.hasDomain(node) && (isFirstOfGroup || counts.at(node) != 0)
			if !met {
				return FilterStatus{Reason: outsidePodAffinity}
			}
		}
		return FilterStatus{}
	}
}

func allTermsSelect(s *scenario, terms []*cluster.Term, other *cluster.SharedMeta) bool {
	for _, term := range terms {
		if !s.reader.Selects(term, s.pod.SharedMeta, other) {
			return false
		}
	}
	return true
}

// podAntiAffinityFilter checks the pod's required anti-affinity terms, and those of other pods that select it.
func podAntiAffinityFilter(q *Query) filter {
	avoidedByPod := countAvoidedByPod(q)
	avoidingPod := countAvoidingPod(&q.scenario)
	if !avoidingPod.isEmpty() {
		q.checksAffinity = true
	}
	if len(avoidedByPod) == 0 && len(avoidingPod) == 0 {
		return nil
	}
	return func(node *cluster.Node) FilterStatus {
		if avoidedByPod.at(node) > 0 {
			return FilterStatus{Reason: ownAntiAffinity}
		}
		return rejectIf(avoidingPod.at(node) > 0, othersAntiAffinity)
	}
}

// countAvoidedByPod counts the pods that the pod's own required anti-affinity selects.
func countAvoidedByPod(q *Query) countsByKey {
	var counts countsByKey
	for i := range q.pod.Terms {
		term := &q.pod.Terms[i]
		if term.Required() && term.Anti {
			recordRequiredTerm(q, term)
			counts.addSelected(&q.scenario, term, 1)
		}
	}
	return counts
}

// countAvoidingPod counts the pods whose required anti-affinity selects the pod.
func countAvoidingPod(s *scenario) countsByKey {
	var counts countsByKey
	for _, held := range s.reader.TermsSelecting(s.pod.SharedMeta) {
		if held.Anti && held.Required() {
			counts.addClass(s, held.TopologyKey, held.Holders, 1)
		}
	}
	return counts
}

// recordRequiredTerm records what the query depends on because of one of the pod's required terms.
func recordRequiredTerm(q *Query, term *cluster.Term) {
	q.checksAffinity = true
	if !term.ReadsNamespaces() {
		return
	}
	q.Reads = append(q.Reads, cluster.KindNamespace)
	if q.reader.Source(cluster.KindNamespace) == cluster.Unavailable {
		q.Unknown = "its pod affinity has a namespaceSelector, and namespaces cannot be read"
	}
}

func signedWeight(term *cluster.Term) int64 {
	if term.Anti {
		return -term.Weight
	}
	return term.Weight
}

// scorePodAffinity adds up the pod's preferred terms, and the terms of other pods that select it.
func scorePodAffinity(s *scenario, nodes []*cluster.Node, scores []int64) {
	var weights countsByKey
	hasPreferences := false
	for i := range s.pod.Terms {
		term := &s.pod.Terms[i]
		if !term.Required() {
			hasPreferences = true
			weights.addSelected(s, term, signedWeight(term))
		}
	}
	if s.profile.IgnoreOthersPreferences && !hasPreferences {
		return
	}
	for _, held := range s.reader.TermsSelecting(s.pod.SharedMeta) {
		switch {
		case !held.Required():
			weights.addClass(s, held.TopologyKey, held.Holders, signedWeight(held.Term))
		case !held.Anti:
			weights.addClass(s, held.TopologyKey, held.Holders, s.profile.HardPodAffinityWeight)
		}
	}

	if weights.isEmpty() {
		return
	}
	for i, node := range nodes {
		scores[i] = weights.at(node)
	}
	lowest := slices.Min(scores)
	span := max(slices.Max(scores)-lowest, 1)
	for i, score := range scores {
		scores[i] = int64(maxScore * (float64(score-lowest) / float64(span)))
	}
}
