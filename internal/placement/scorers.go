package placement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// maxScore is the most that one plugin gives a node, before the plugin's weight is applied.
const maxScore = 100

// scorer sets scores[i] to one plugin's score for nodes[i]. The scores start at zero.
type scorer func(s *scenario, nodes []*cluster.Node, scores []int64)

// roomScorers read nothing but the node's own record and the podShape, so that their scores are cached.
var roomScorers = map[Plugin]scorer{
	NodeResourcesFit:   scoreAllocation,
	BalancedAllocation: scoreBalance,
}

// relativeScorers are all the others. A node's score depends on the other nodes, or on their pods.
var relativeScorers = map[Plugin]scorer{
	TaintToleration:   scoreTaints,
	NodeAffinity:      scoreNodeAffinity,
	PodTopologySpread: scoreSpread,
	InterPodAffinity:  scorePodAffinity,
	ImageLocality:     scoreImages,
}

// addScores adds to each node's total the weighted scores of those of the scorers that the profile has.
func addScores(s *scenario, scorers map[Plugin]scorer, nodes []*cluster.Node, totals []int64) {
	if len(nodes) == 0 {
		return
	}
	scores := scoreScratch.borrow(len(nodes))
	defer scoreScratch.giveBack(scores)
	for plugin, scoreNodes := range scorers {
		weight := s.profile.Weights[plugin]
		if weight == 0 {
			continue
		}
		scoreNodes(s, nodes, scores)
		for i, score := range scores {
			totals[i] += weight * score
		}
		clear(scores)
	}
}

// normalize scales the scores so that the highest becomes maxScore.
func normalize(scores []int64) {
	highest := slices.Max(scores)
	if highest <= 0 {
		return
	}
	for i := range scores {
		scores[i] = maxScore * scores[i] / highest
	}
}
