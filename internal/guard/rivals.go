package guard

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// A move's stand-in is on one of its predicted nodes, but the scheduler picks among all of them. The move is
// a rival of any later move that counts on one of the others.

// maxTies keeps a move's record small. A replacement with more predicted nodes is unlikely to take any given one.
const maxTies = 50

// tiesOf returns what a move records of its predicted nodes, or nil.
func tiesOf(predicted []*cluster.Node) *moves.Ties {
	if len(predicted) < 2 || len(predicted) > maxTies {
		return nil
	}
	ties := &moves.Ties{}
	for _, node := range predicted {
		ties.Nodes = append(ties.Nodes, node.Name)
	}
	return ties
}

// checkRivals makes a move wait while it is too likely that a rival's replacement gets to its node first, and
// spoils that node for it. Moves to nodes that are good for one more pod go ahead together.
func checkRivals(r *review, predicted []*cluster.Node) *rule.Block {
	if !r.Destination.FillsUp || r.view.DryRun {
		return nil
	}
	rivals := slices.DeleteFunc(slices.Clone(r.view.Moves.All()), func(move *moves.Move) bool {
		return move.Ties == nil || move.Arrived() != nil || move.Unschedulable || move.Overdue()
	})
	if len(rivals) == 0 {
		return nil
	}
	chance := 0.0
	for _, node := range predicted {
		taken, likeliest := chanceOfRival(rivals, node)
		if likeliest == nil {
			continue
		}
		if wouldHarm(r, node.WithPodLike(likeliest.Victim)) {
			chance += taken / float64(len(predicted))
		}
	}
	if chance <= r.evictor.MaxMissChance {
		return nil
	}
	block := rule.Blocked(rule.Concurrency, "there is a %.3g%% chance that another move's replacement takes its node first", 100*chance).
		WithRemedy("wait for those replacements to be scheduled, or raise the evictor's maxMissPercent").
		UntilAny(moves.ReplacementBound|moves.Redirected|moves.BecameOverdue|moves.Ended, nil).
		Eventually(placement.ScoreChanges)
	block.AwaitsRival = true
	return block
}

// chanceOfRival returns the chance that a replacement which is expected elsewhere lands on the node, and
// the move for which that is likeliest.
func chanceOfRival(rivals []*moves.Move, node *cluster.Node) (chance float64, likeliest *moves.Move) {
	for _, rival := range rivals {
		_, tied := slices.BinarySearch(rival.Ties.Nodes, node.Name)
		if !tied || rival.To == node.Name {
			continue
		}
		chance += (1 - chance) / float64(len(rival.Ties.Nodes))
		if likeliest == nil || len(rival.Ties.Nodes) < len(likeliest.Ties.Nodes) {
			likeliest = rival
		}
	}
	return chance, likeliest
}
