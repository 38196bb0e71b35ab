package placement

import (
	"maps"
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// This file has the filter and the scorer of the PodTopologySpread plugin.

func isHard(constraint v1.TopologySpreadConstraint) bool {
	return constraint.WhenUnsatisfiable == v1.DoNotSchedule
}

// spreadFilter checks the DoNotSchedule constraints.
func spreadFilter(q *Query) filter {
	if len(q.pod.Spreads) == 0 && slices.ContainsFunc(q.profile.DefaultSpreads, isHard) {
		// A default constraint takes its selector from the pod's Services.
		q.Reads = append(q.Reads, cluster.KindService)
	}
	spreads := spreadsOf(&q.scenario, v1.DoNotSchedule)
	if len(spreads) == 0 {
		return nil
	}
	q.spreads = spreads
	for _, sp := range spreads {
		eligible := func(node *cluster.Node) bool { return hasAllTopologyKeys(node, spreads) && sp.includes(node) }
		sp.countPods(&q.scenario, func(node *cluster.Node, pods int64) {
			if eligible(node) {
				sp.add(node, pods)
			}
		})
		sp.maxCount = globalMinimum(sp, q.reader, eligible) + int64(sp.MaxSkew)
		if sp.selector.Matches(q.pod.Labels) {
			// The pod itself will add to the count.
			sp.maxCount--
		}
	}
	return func(node *cluster.Node) FilterStatus {
		for _, sp := range spreads {
			if !sp.hasDomain(node) {
				return FilterStatus{Reason: missingTopologyLabel, Subject: sp.TopologyKey}
			}
			if sp.at(node) > sp.maxCount {
				return FilterStatus{Reason: exceedsMaxSkew, Subject: sp.TopologyKey}
			}
		}
		return FilterStatus{}
	}
}

// globalMinimum returns the count that skew is measured from. It is the count of the emptiest eligible
// domain, or zero while there are fewer domains than minDomains.
func globalMinimum(sp *spread, reader *cluster.Reader, eligible func(*cluster.Node) bool) int64 {
	minDomains := int(max(ptr.Deref(sp.MinDomains, 1), 1))
	if len(sp.counts) < minDomains {
		return 0
	}
	inEmptyDomain := func(node *cluster.Node) bool { return sp.at(node) == 0 && eligible(node) }
	if len(sp.counts) < sp.Domains() && slices.ContainsFunc(reader.Nodes(), inEmptyDomain) {
		return 0
	}
	return slices.Min(slices.Collect(maps.Values(sp.counts)))
}

// scoreSpread favours the nodes whose domains have the fewest pods under the ScheduleAnyway constraints.
func scoreSpread(s *scenario, nodes []*cluster.Node, scores []int64) {
	spreads := spreadsOf(s, v1.ScheduleAnyway)
	if len(spreads) == 0 {
		return
	}
	// A node that lacks a topology key scores zero, except under the scheduler's built-in constraints.
	scoresEveryNode := len(s.pod.Spreads) == 0 && s.profile.BuiltInSpreads
	isScored := func(node *cluster.Node) bool { return scoresEveryNode || hasAllTopologyKeys(node, spreads) }
	isSkipped := func(node *cluster.Node) bool { return !isScored(node) }
	scoredNodes := nodes
	skipsSome := !scoresEveryNode && slices.ContainsFunc(nodes, isSkipped)
	if skipsSome {
		scoredNodes = slices.DeleteFunc(slices.Clone(nodes), isSkipped)
	}
	if len(scoredNodes) == 0 {
		return
	}

	penalties := penaltyScratch.borrow(len(scoredNodes))
	defer penaltyScratch.giveBack(penalties)
	for _, sp := range spreads {
		addSpreadPenalties(s, sp, scoredNodes, isScored, penalties)
	}
	lowest := int64(math.Round(slices.Min(penalties)))
	highest := int64(math.Round(slices.Max(penalties)))
	next := 0
	for i, node := range nodes {
		if skipsSome && isSkipped(node) {
			continue
		}
		penalty := int64(math.Round(penalties[next]))
		next++
		if highest > 0 {
			scores[i] = maxScore * (highest + lowest - penalty) / highest
		} else {
			scores[i] = maxScore
		}
	}
}

// addSpreadPenalties adds one constraint's part to the penalty of each node. A pod weighs more when there
// are more domains to choose from, and a large maxSkew makes the differences matter less.
func addSpreadPenalties(s *scenario, sp *spread, nodes []*cluster.Node, isScored func(*cluster.Node) bool, penalties []float64) {
	// Unlike the spread's own counts, these are quick to read for every node.
	podsInDomain := scoreScratch.borrow(sp.Domains())
	defer scoreScratch.giveBack(podsInDomain)
	// The scheduler treats each node as a host of its own, whatever its label says.
	isByHost := sp.TopologyKey == v1.LabelHostname
	podsOnHost := map[*cluster.Node]int64{}
	sp.countPods(s, func(node *cluster.Node, pods int64) {
		if isByHost {
			podsOnHost[node] += pods
		}
		if sp.hasDomain(node) && (isByHost || isScored(node) && sp.includes(node)) {
			podsInDomain[sp.Of(node)] += pods
		}
	})

	domains := len(nodes)
	if !isByHost {
		domains = sp.DomainsOf(nodes)
	}
	weight := math.Log(float64(domains + 2))
	for i, node := range nodes {
		domain := sp.Of(node)
		if domain == cluster.NoDomain {
			continue
		}
		pods := podsInDomain[domain]
		if isByHost && pods > 0 {
			pods = podsOnHost[node]
		}
		penalties[i] += float64(pods)*weight + float64(sp.MaxSkew-1)
	}
}
