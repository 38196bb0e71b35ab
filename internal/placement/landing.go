package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Landing says where the scheduler would put one pod. Like its nodes, it is valid until the store next changes.
type Landing struct {
	// Feasible are the nodes that fit the pod, in order of name.
	Feasible []*cluster.Node
	// Top are the Feasible nodes with the highest score. The scheduler picks one of them at random, provided
	// that its sample has any.
	Top []*cluster.Node

	// topScore is the score of the Top nodes.
	topScore int64
	// scores has the score of each Feasible node, and positions has its index among all nodes.
	scores    []int64
	positions []int
	// sampleSize is the number of feasible nodes at which the scheduler stops its search.
	sampleSize int
	reader     *cluster.Reader
}

// Landing filters and scores all nodes, once.
func (q *Query) Landing() *Landing {
	nodes := q.reader.Nodes()
	landing := &Landing{
		Feasible:   nodeScratch.borrow(len(nodes))[:0],
		scores:     scoreScratch.borrow(len(nodes))[:0],
		positions:  indexScratch.borrow(len(nodes))[:0],
		sampleSize: q.profile.sampleSize(len(nodes)),
		reader:     q.reader,
	}
	addFeasibleNodes(q, landing)
	if len(landing.Feasible) == 0 {
		return landing
	}
	addScores(&q.scenario, relativeScorers, landing.Feasible, landing.scores)
	landing.topScore = slices.Max(landing.scores)
	for i, node := range landing.Feasible {
		if landing.scores[i] == landing.topScore {
			landing.Top = append(landing.Top, node)
		}
	}
	return landing
}

// Release lets a later Landing reuse the memory of this one, which is optional. Only Top may be used afterwards.
func (l *Landing) Release() {
	nodeScratch.giveBack(l.Feasible)
	scoreScratch.giveBack(l.scores)
	indexScratch.giveBack(l.positions)
	*l = Landing{Top: l.Top}
}

// Sampled reports whether the scheduler would score only some of the Feasible nodes.
func (l *Landing) Sampled() bool { return len(l.Feasible) > l.sampleSize }

// SampleSize returns how many of the Feasible nodes the scheduler would score.
func (l *Landing) SampleSize() int { return min(l.sampleSize, len(l.Feasible)) }

// MissChance returns the chance, from 0 to 1, that the scheduler picks a node that is not good. It is for a caller that
// has found all the Top nodes to be good, and is 1 if no node is feasible. good is called at most once for each other node,
// and only for one that could win in some sample.
//
// The scheduler's sample is a run of neighbours in an order that Reflex can only estimate. The result is therefore
// the worse of two chances: for a run in the estimated order, and for a sample that is drawn at random.
func (l *Landing) MissChance(good func(*cluster.Node) bool) float64 {
	if len(l.Feasible) == 0 {
		return 1
	}
	s := &sampling{Landing: l, good: good, verdicts: make([]verdict, len(l.Feasible))}
	chance := s.missChanceAtRandom()
	if l.Sampled() {
		chance = max(chance, s.missChanceInOrder())
	}
	return min(chance, 1)
}
