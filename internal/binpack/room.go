package binpack

import (
	"cmp"
	"math"
	"slices"
)

// Target is a node that a Pending pod could use.
type Target struct {
	Node *Node
	// Blockers are the pods that have to move whatever room there is, for a host port or for anti-affinity.
	Blockers []*Pod
	// Forbids, if set, reports whether a pod that moved to a node would become a blocker.
	Forbids func(*Pod, *Node) bool
}

// Room is a way to make room.
type Room struct {
	Node  *Node
	Moves []Move
}

const (
	// effortPerLength bounds the search for plans of one length, so that longer and simpler plans get their turn.
	effortPerLength = 3_000_000
	// minEffortPerTarget keeps one target from using all of that, and still lets a large cluster try some in depth.
	minEffortPerTarget = 60_000
)

// MakeRoom returns the shortest plan that it can find, of at most maxMoves, after which the pod fits on one of the
// targets. Of those, it takes the one whose victims have the lowest priority. It returns nil if it finds none.
func (p *Problem) MakeRoom(pod *Pod, targets []Target, maxMoves int) *Room {
	search := &chainSearch{layout: newLayout(p.withUsefulVictims(pod, targets)), taken: map[*Pod]bool{}}
	type rankedTarget struct {
		Target
		fewestMoves int
		lacking     float64
	}
	var ranked []rankedTarget
	for _, target := range targets {
		fewest := max(search.fewestOf(search.loadOf(target.Node), pod, target.Node), len(target.Blockers))
		if fewest <= maxMoves {
			ranked = append(ranked, rankedTarget{Target: target, fewestMoves: fewest, lacking: search.shareLacking(pod, target.Node)})
		}
	}
	slices.SortStableFunc(ranked, func(a, b rankedTarget) int {
		return cmp.Or(cmp.Compare(a.fewestMoves, b.fewestMoves), cmp.Compare(a.lacking, b.lacking))
	})

	for length := 1; length <= maxMoves; length++ {
		maxEffort := search.effort + effortPerLength
		// The targets that have become possible at this length go first, as they need the shortest chains.
		possible := slices.DeleteFunc(slices.Clone(ranked), func(target rankedTarget) bool { return target.fewestMoves > length })
		slices.SortStableFunc(possible, func(a, b rankedTarget) int { return cmp.Compare(b.fewestMoves, a.fewestMoves) })
		var best *Room
		for _, target := range possible {
			load := search.loadOf(target.Node)
			mayBeatBest := best == nil || load.Pods > 0 && load.LowestPriority < best.highestPriority()
			if !mayBeatBest {
				continue
			}
			search.maxEffort = min(maxEffort, search.effort+max(effortPerLength/len(possible), minEffortPerTarget))
			found := search.makeRoom(pod, target.Target, length)
			if !found {
				continue
			}
			room := &Room{Node: target.Node, Moves: slices.Clone(search.moves)}
			search.rewind(0)
			clear(search.taken)
			if best == nil || room.highestPriority() < best.highestPriority() {
				best = room
			}
		}
		if best != nil {
			return best
		}
	}
	return nil
}

func (r *Room) highestPriority() int32 {
	highest := int32(math.MinInt32)
	for _, move := range r.Moves {
		highest = max(highest, move.Pod.Priority)
	}
	return highest
}

func (s *chainSearch) makeRoom(pod *Pod, target Target, maxMoves int) bool {
	immovable := func(blocker *Pod) bool { return !s.Movable(blocker) }
	if s.effort > s.maxEffort || slices.ContainsFunc(target.Blockers, immovable) {
		return false
	}
	s.goal = target.Node
	s.forbids = target.Forbids
	return s.relocateAll(target.Blockers, maxMoves-len(target.Blockers), func(budget int) bool {
		return s.clear(pod, target.Node, s.victimsFor(pod, target.Node), budget, done)
	})
}
