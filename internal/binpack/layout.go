package binpack

import (
	"cmp"
	"math"
	"slices"
)

// layout is a problem after some moves. Moves are taken back in the reverse order.
type layout struct {
	*Problem
	// The slices have one entry for each node.
	free     []Vector
	arrivals [][]*Pod
	// closed marks the nodes that do not receive, or are being emptied.
	closed []bool
	// open lists the other nodes, and positions has the place of each in that list.
	open      []*Node
	positions []int
	// scoreboards are in the order of their last use, the latest first.
	scoreboards []*scoreboard

	moves []Move
	// effort counts how often a node has been looked at. A node counts even if a scoreboard has spared the look.
	effort int
}

func newLayout(problem *Problem) *layout {
	count := len(problem.Nodes)
	l := &layout{
		Problem:   problem,
		free:      make([]Vector, count),
		arrivals:  make([][]*Pod, count),
		closed:    make([]bool, count),
		open:      make([]*Node, 0, count),
		positions: make([]int, count),
	}
	for i, node := range problem.Nodes {
		l.free[i] = node.Free
	}
	l.closeOnly(nil)
	return l
}

// closeOnly closes the donors, and opens every other node that receives.
func (l *layout) closeOnly(donors []*Node) {
	l.effort += len(l.Nodes)
	for i, node := range l.Nodes {
		l.closed[i] = !node.Receives
	}
	for _, donor := range donors {
		l.closed[donor.Index] = true
	}
	l.open = l.open[:0]
	for i, node := range l.Nodes {
		if !l.closed[i] {
			l.positions[i] = len(l.open)
			l.open = append(l.open, node)
		}
	}
	for _, board := range l.scoreboards {
		board.allOutdated = true
	}
}

func (l *layout) reopen(node *Node) {
	if node.Receives {
		l.closed[node.Index] = false
		l.positions[node.Index] = len(l.open)
		l.open = append(l.open, node)
		l.outdateScores(node)
	}
}

func (l *layout) move(pod *Pod, to *Node) {
	l.moves = append(l.moves, Move{Pod: pod, To: to})
	l.arrivals[to.Index] = append(l.arrivals[to.Index], pod)
	l.addRoom(to, &pod.Needs, -1)
	if pod.Home != nil {
		l.addRoom(pod.Home, &pod.Holds, 1)
	}
}

// rewind takes back all but the first count moves.
func (l *layout) rewind(count int) {
	for _, move := range slices.Backward(l.moves[count:]) {
		to := move.To.Index
		l.arrivals[to] = l.arrivals[to][:len(l.arrivals[to])-1]
		l.addRoom(move.To, &move.Pod.Needs, 1)
		if move.Pod.Home != nil {
			l.addRoom(move.Pod.Home, &move.Pod.Holds, -1)
		}
	}
	l.moves = l.moves[:count]
}

func (l *layout) addRoom(node *Node, room *Vector, times int64) {
	l.free[node.Index].add(room, times)
	if !l.closed[node.Index] {
		l.outdateScores(node)
	}
}

func (l *layout) outdateScores(node *Node) {
	for _, board := range l.scoreboards {
		board.outdate(node)
	}
}

// hasRoom is the scheduler's test, which ignores a resource that the pod does not request.
func (l *layout) hasRoom(pod *Pod, free *Vector) bool {
	for r := range l.Resources {
		if pod.Needs[r] > free[r] && pod.Needs[r] > 0 {
			return false
		}
	}
	return true
}

// headroom is the part of a node's resource that the pod's ceiling leaves unused.
func headroom(pod *Pod, node *Node, resource int) int64 {
	if resource > Memory {
		return 0
	}
	return node.Capacity[resource] - int64(float64(node.Capacity[resource])*pod.Ceiling+1e-6)
}

func underCeiling(pod *Pod, node *Node, free *Vector) bool {
	if pod.Ceiling >= 1 {
		return true
	}
	return free[CPU]-pod.Needs[CPU] >= headroom(pod, node, CPU) && free[Memory]-pod.Needs[Memory] >= headroom(pod, node, Memory)
}

// fits reports whether the pod has room under its ceiling.
func (l *layout) fits(pod *Pod, node *Node) bool {
	free := &l.free[node.Index]
	return l.hasRoom(pod, free) && underCeiling(pod, node, free)
}

// welcomes reports whether the pod may go to the node, if it fits there.
func (l *layout) welcomes(pod *Pod, node *Node) bool {
	if node == pod.Home || l.closed[node.Index] || l.Access(pod, node) != Wanted {
		return false
	}
	arrivals := l.arrivals[node.Index]
	return len(arrivals) == 0 || l.MayJoin(pod, node, arrivals)
}

// preference says how much a node suits a pod that fits there. Higher is better.
type preference func(l *layout, pod *Pod, node *Node) float64

// schedulerScore is close to the sum of the scheduler's two scores for resources.
func schedulerScore(l *layout, pod *Pod, node *Node) float64 {
	free := &l.free[node.Index]
	cpu := float64(free[CPU]-pod.Needs[CPU]) / float64(max(node.Capacity[CPU], 1))
	memory := float64(free[Memory]-pod.Needs[Memory]) / float64(max(node.Capacity[Memory], 1))
	imbalance := math.Abs(cpu - memory)
	if pod.Packs {
		return -cpu - memory - imbalance
	}
	return cpu + memory - imbalance
}

// tightness prefers the node on which the pod leaves the least room, so that large gaps are kept for large pods.
func tightness(l *layout, pod *Pod, node *Node) float64 {
	free := &l.free[node.Index]
	filled := 0.0
	for r := range l.Resources {
		switch {
		case r == PodSlots || free[r] <= 0:
		case pod.Needs[r] > 0:
			filled += float64(pod.Needs[r]) / float64(free[r])
		case r > FirstOtherResource:
			filled-- // The pod would use up the CPU and memory that go with a device which it has no use for.
		}
	}
	return filled
}

// alignment prefers the node whose free CPU and memory are in the same proportion as the pod's requests.
func alignment(l *layout, pod *Pod, node *Node) float64 {
	free := &l.free[node.Index]
	cpu := float64(pod.Needs[CPU]) / float64(max(free[CPU]-headroom(pod, node, CPU), 1))
	memory := float64(pod.Needs[Memory]) / float64(max(free[Memory]-headroom(pod, node, Memory), 1))
	return min(cpu, memory) / max(cpu, memory, math.SmallestNonzeroFloat64)
}

// landing returns the node on which the scheduler would put the pod, or nil if that is not a wanted one.
func (l *layout) landing(pod *Pod) *Node {
	if l.MaxSteered == 0 {
		return l.unsteeredLanding(pod)
	}
	l.effort += len(l.open)
	for node := range l.byScore(pod) {
		if l.welcomes(pod, node) {
			return node
		}
	}
	return nil
}

func (l *layout) unsteeredLanding(pod *Pod) *Node {
	l.effort += len(l.Nodes)
	var best *Node
	bestScore := math.Inf(-1)
	for _, node := range l.Nodes {
		// The pod's own node is left to the full model, which knows how the scheduler spreads replicas.
		if node == pod.Home || !l.hasRoom(pod, &l.free[node.Index]) {
			continue
		}
		if score := schedulerScore(l, pod, node); score > bestScore && l.Access(pod, node) != Infeasible {
			best, bestScore = node, score
		}
	}
	if best == nil || !l.fits(pod, best) || !l.welcomes(pod, best) {
		return nil
	}
	return best
}

// rankedNode is a node with its value under some preference.
type rankedNode struct {
	*Node
	value float64
}

func bestFirst(a, b rankedNode) int { return cmp.Compare(b.value, a.value) }

// destinations returns up to limit nodes to which the pod could be steered, best first.
func (l *layout) destinations(pod *Pod, prefer preference, limit int) []*Node {
	if l.MaxSteered == 0 {
		if node := l.unsteeredLanding(pod); node != nil {
			return []*Node{node}
		}
		return nil
	}
	l.effort += len(l.open)
	reachable := make([]rankedNode, 0, min(l.MaxSteered+1, len(l.open)))
	for node := range l.byScore(pod) {
		l.effort += sortEffort
		if l.welcomes(pod, node) {
			reachable = append(reachable, rankedNode{Node: node, value: prefer(l, pod, node)})
		}
		if len(reachable) > l.MaxSteered {
			break
		}
	}
	slices.SortStableFunc(reachable, bestFirst)
	nodes := make([]*Node, min(len(reachable), limit))
	for i := range nodes {
		nodes[i] = reachable[i].Node
	}
	return nodes
}

// sortEffort is what it costs to sort one node, in looks at a node.
const sortEffort = 8
