package placement

import (
	"math"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// sampleSize returns the number of feasible nodes at which the scheduler stops its search in a cluster of the
// given size. It follows kube-scheduler's numFeasibleNodesToFind.
func (p *Profile) sampleSize(nodes int) int {
	const (
		minNodes = 100
		// The adaptive default starts at half of the nodes, and loses a point for each nodesPerPoint.
		maxAdaptivePercent = 50
		minAdaptivePercent = 5
		nodesPerPoint      = 125
	)
	percent := p.PercentageOfNodesToScore
	if percent == 0 {
		percent = max(maxAdaptivePercent-nodes/nodesPerPoint, minAdaptivePercent)
	}
	return max(nodes*percent/100, minNodes)
}

// sampling works out one MissChance. It names a node by its index in Feasible.
//
// It ranks a sample's nodes by their scores among all feasible nodes. The scheduler scales some plugins' scores
// within the sample, which keeps each plugin's order of the nodes but can change the plugin's share of the total.
type sampling struct {
	*Landing
	good     func(*cluster.Node) bool
	verdicts []verdict
}

type verdict uint8

const (
	notAsked verdict = iota
	goodNode
	badNode
)

func (s *sampling) isBad(node int) bool {
	if s.scores[node] == s.topScore {
		return false
	}
	if s.verdicts[node] == notAsked {
		s.verdicts[node] = badNode
		if s.good(s.Feasible[node]) {
			s.verdicts[node] = goodNode
		}
	}
	return s.verdicts[node] == badNode
}

// tie counts the nodes that share a score. The scheduler picks among them at random.
type tie struct {
	score      int64
	nodes, bad int
}

func (t tie) missChance() float64 { return float64(t.bad) / float64(t.nodes) }

// count adds a node to the tie, or with a sign of -1 takes it out.
func (s *sampling) count(t *tie, node, sign int) {
	t.nodes += sign
	if s.isBad(node) {
		t.bad += sign
	}
}

// missChanceAtRandom is the chance if every set of feasible nodes is as likely to be the sample. It goes
// down the scores, and a score wins if the sample has a node with that score and none with a higher one.
func (s *sampling) missChanceAtRandom() float64 {
	const negligible = 1e-4
	sample := s.SampleSize()
	chance := 0.0
	// undecided is the chance that the sample lacks all the nodes so far, and so is drawn from the remaining ones.
	undecided := 1.0
	remaining := len(s.Feasible)
	ceiling := int64(math.MaxInt64)
	for undecided > negligible {
		next := s.bestTieBelow(ceiling)
		before := undecided
		for range next.nodes {
			undecided *= float64(max(remaining-sample, 0)) / float64(remaining)
			remaining--
		}
		chance += (before - undecided) * next.missChance()
		ceiling = next.score
	}
	return chance
}

func (s *sampling) bestTieBelow(ceiling int64) tie {
	best := tie{score: math.MinInt64}
	for _, score := range s.scores {
		if score < ceiling {
			best.score = max(best.score, score)
		}
	}
	for node, score := range s.scores {
		if score == best.score {
			s.count(&best, node, 1)
		}
	}
	return best
}

// missChanceInOrder is the chance if the scheduler starts at any node of its search order, and takes the next
// feasible ones. It slides that window once around the order.
func (s *sampling) missChanceInOrder() float64 {
	order, starts := s.inSearchOrder()
	// The search wraps around, so the first nodes follow the last.
	order = append(order, order[:s.sampleSize]...)
	defer indexScratch.giveBack(order)
	defer indexScratch.giveBack(starts)
	var winners tie
	misses := 0.0
	for first, weight := range starts {
		window := order[first : first+s.sampleSize]
		entered := window[len(window)-1]
		switch {
		case winners.nodes == 0:
			winners = s.bestTieIn(window)
		case s.scores[entered] > winners.score:
			winners = tie{score: s.scores[entered]}
			s.count(&winners, entered, 1)
		case s.scores[entered] == winners.score:
			s.count(&winners, entered, 1)
		}
		if winners.bad > 0 {
			misses += float64(weight) * winners.missChance()
		}
		if s.scores[window[0]] == winners.score {
			s.count(&winners, window[0], -1)
		}
	}
	return misses / float64(len(s.reader.Nodes()))
}

// inSearchOrder returns the feasible nodes in the scheduler's order. starts says for each from how many
// starting points it is the first feasible node.
func (s *sampling) inSearchOrder() (order, starts []int) {
	all := s.reader.SearchOrder()
	feasibleAt := indexScratch.borrow(len(all))
	defer indexScratch.giveBack(feasibleAt)
	for node, position := range s.positions {
		feasibleAt[position] = node
	}
	order = indexScratch.borrow(len(s.Feasible) + s.sampleSize)[:0]
	starts = indexScratch.borrow(len(s.Feasible))[:0]
	passed := 0
	for _, position := range all {
		passed++
		// An infeasible node's entry is still zero, and so leads to another position.
		if node := feasibleAt[position]; s.positions[node] == position {
			order = append(order, node)
			starts = append(starts, passed)
			passed = 0
		}
	}
	starts[0] += passed
	return order, starts
}

func (s *sampling) bestTieIn(window []int) tie {
	best := tie{score: math.MinInt64}
	for _, node := range window {
		best.score = max(best.score, s.scores[node])
	}
	for _, node := range window {
		if s.scores[node] == best.score {
			s.count(&best, node, 1)
		}
	}
	return best
}
