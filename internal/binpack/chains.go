package binpack

import (
	"cmp"
	"math"
	"slices"
)

const (
	// directBranches is how many nodes with room are tried for a pod, and chainBranches how many without.
	directBranches = 4
	chainBranches  = 12
	// impossible is a number of victims that no budget allows.
	impossible = math.MaxInt32
)

// chainSearch is a depth-first search for moves that make room. A victim that has no place can have room
// made for it in turn. Each move has room when it is made, while its pod still holds its own.
//
// Its methods take a budget of moves, and a continuation that gets what is left of it. They return true as soon
// as a continuation does, and leave the moves in the layout. Otherwise they take them back.
type chainSearch struct {
	*layout
	maxEffort int
	// taken marks the pods that have moved, or for which a place is being looked for.
	taken map[*Pod]bool
	// forbids, if set, rules out some further moves.
	forbids func(*Pod, *Node) bool
	// goal is the node on which room is wanted in the end, if there is only one.
	goal *Node
	// ranked is memory that nodesWithinReach uses again.
	ranked []rankedNode
}

type continuation func(budget int) bool

func done(int) bool { return true }

// relocate moves a pod. Its own move is not charged to the budget.
func (s *chainSearch) relocate(pod *Pod, budget int, next continuation) bool {
	if s.effort > s.maxEffort {
		return false
	}
	s.taken[pod] = true
	moveTo := func(node *Node, budget int) bool {
		if s.forbids != nil && s.forbids(pod, node) {
			return false
		}
		start := len(s.moves)
		s.move(pod, node)
		found := next(budget)
		if !found {
			s.rewind(start)
		}
		return found
	}
	for _, node := range s.nodesWithRoom(pod) {
		found := moveTo(node, budget)
		if found {
			return true
		}
	}
	for _, node := range s.nodesWithinReach(pod, budget) {
		found := s.clear(pod, node, s.victimsFor(pod, node), budget, func(budget int) bool {
			return s.welcomes(pod, node) && moveTo(node, budget)
		})
		if found {
			return true
		}
	}
	delete(s.taken, pod)
	return false
}

func (s *chainSearch) nodesWithRoom(pod *Pod) []*Node {
	nodes := s.destinations(pod, tightness, s.MaxSteered+1)
	nodes = slices.DeleteFunc(nodes, func(node *Node) bool { return s.forbids != nil && s.forbids(pod, node) })
	// A move to the goal is of use only as half of a swap, so it comes last.
	i := slices.Index(nodes, s.goal)
	if i < 0 {
		return nodes[:min(len(nodes), directBranches)]
	}
	others := slices.Delete(nodes, i, i+1)
	return append(others[:min(len(others), directBranches)], s.goal)
}

// nodesWithinReach returns the nodes on which at most budget victims would make room, those with fewest first.
func (s *chainSearch) nodesWithinReach(pod *Pod, budget int) []*Node {
	if budget == 0 {
		return nil
	}
	// The Load of these nodes includes pods that cannot be victims again.
	disturbed := make([]*Node, 0, len(s.taken))
	for taken := range s.taken {
		disturbed = append(disturbed, taken.Home)
	}
	ranked := s.ranked[:0]
	for _, node := range s.open {
		if node == pod.Home || s.fits(pod, node) {
			continue
		}
		load := s.loadOf(node)
		s.effort += 1 + load.Pods
		count := s.fewestOf(load, pod, node)
		if count <= budget && slices.Contains(disturbed, node) {
			count = s.fewestOf(new(s.loadNotTaken(s.PodsOn(node))), pod, node)
		}
		if count <= budget {
			ranked = append(ranked, rankedNode{Node: node, value: -float64(count) - s.shareLacking(pod, node)})
		}
	}
	s.ranked = ranked
	s.effort += sortEffort * len(ranked)
	return bestOf(ranked, chainBranches, func(node *Node) bool { return s.welcomes(pod, node) })
}

// bestOf returns the best of the ranked nodes that are suitable, up to limit. Of two equals the earlier comes first.
func bestOf(ranked []rankedNode, limit int, isSuitable func(*Node) bool) []*Node {
	best := make([]rankedNode, 0, limit+1)
	for _, candidate := range ranked {
		place := len(best)
		for place > 0 && best[place-1].value < candidate.value {
			place--
		}
		if place < limit && isSuitable(candidate.Node) {
			best = slices.Insert(best, place, candidate)
			best = best[:min(len(best), limit)]
		}
	}
	nodes := make([]*Node, len(best))
	for i := range best {
		nodes[i] = best[i].Node
	}
	return nodes
}

// clear moves some of the victims until the pod fits on the node.
func (s *chainSearch) clear(pod *Pod, node *Node, victims []*Pod, budget int, next continuation) bool {
	if s.fits(pod, node) {
		return next(budget)
	}
	for i, victim := range victims {
		fewest := s.fewestVictims(pod, node, victims[i:])
		if fewest > budget || s.effort > s.maxEffort {
			return false
		}
		if s.taken[victim] || s.relief(pod, node, victim) == 0 {
			continue
		}
		// The budget for the later victims is set aside, so that this one's chain does not use it.
		found := s.relocate(victim, budget-fewest, func(left int) bool {
			return s.clear(pod, node, victims[i+1:], left+fewest-1, next)
		})
		if found {
			return true
		}
	}
	return false
}

// victimsFor returns the node's movable pods. Those that would give the pod more of what it lacks come first.
func (s *chainSearch) victimsFor(pod *Pod, node *Node) []*Pod {
	victims := slices.DeleteFunc(slices.Clone(s.PodsOn(node)), func(victim *Pod) bool { return !s.Movable(victim) })
	s.effort += sortEffort * len(victims)
	slices.SortStableFunc(victims, func(a, b *Pod) int { return cmp.Compare(s.relief(pod, node, b), s.relief(pod, node, a)) })
	return victims
}

// lacking returns how much more of a resource the pod needs on the node. It is 0 or less if there is enough.
func (s *chainSearch) lacking(pod *Pod, node *Node, resource int) int64 {
	wanted := pod.Needs[resource] + headroom(pod, node, resource)
	if wanted == 0 {
		return 0
	}
	return wanted - s.free[node.Index][resource]
}

// shareLacking is the largest share, below 1, of one of the pod's requests that the node lacks.
func (s *chainSearch) shareLacking(pod *Pod, node *Node) float64 {
	share := 0.0
	for r := range s.Resources {
		lacking := float64(max(s.lacking(pod, node, r), 0))
		share = max(share, lacking/(lacking+float64(pod.Needs[r])+1))
	}
	return share
}

// relief adds up, over the resources that the pod lacks, the share of the lack that the victim holds.
func (s *chainSearch) relief(pod *Pod, node *Node, victim *Pod) float64 {
	relief := 0.0
	for r := range s.Resources {
		if lacking := s.lacking(pod, node, r); lacking > 0 {
			relief += float64(min(victim.Holds[r], lacking)) / float64(lacking)
		}
	}
	return relief
}

// fewestVictims is a lower bound on how many of the victims have to leave before the pod fits.
func (s *chainSearch) fewestVictims(pod *Pod, node *Node, victims []*Pod) int {
	s.effort += 1 + len(victims)
	return s.fewestOf(new(s.loadNotTaken(victims)), pod, node)
}

func (s *chainSearch) loadNotTaken(pods []*Pod) (load Load) {
	for _, pod := range pods {
		if !s.taken[pod] {
			load.Add(&pod.Holds, pod.Priority)
		}
	}
	return load
}

// fewestOf is fewestVictims for the victims that a Load sums up.
func (s *chainSearch) fewestOf(load *Load, pod *Pod, node *Node) int {
	fewest := 0
	for r := range s.Resources {
		lacking := s.lacking(pod, node, r)
		if lacking <= 0 {
			continue
		}
		if load.Total[r] < lacking {
			return impossible
		}
		fewest = max(fewest, int((lacking+load.Largest[r]-1)/load.Largest[r]))
	}
	return fewest
}

// relocateAll moves each of the pods in turn. Their own moves are not charged to the budget.
func (s *chainSearch) relocateAll(pods []*Pod, budget int, next continuation) bool {
	switch {
	case len(pods) == 0:
		return next(budget)
	case s.taken[pods[0]]:
		// An earlier pod's chain has moved it, and was charged for that.
		return s.relocateAll(pods[1:], budget+1, next)
	}
	return s.relocate(pods[0], budget, func(left int) bool { return s.relocateAll(pods[1:], left, next) })
}
