package binpack

import "slices"

// Route is one way to place the pods that a plan has yet to move. The scheduler is free to choose otherwise, so
// a Route serves to tell which of its choices would leave a later pod without room.
type Route struct {
	layout *layout
	order  Order
	// remaining are the moves that have not been made.
	remaining []Move
	// index is memory that Contested uses again, and so is arrivals for hasRoomToSpare.
	index    moveIndex
	arrivals []*Pod
}

// Route returns a way to move all of the pods, or nil if it finds none.
func (p *Problem) Route(pods []*Pod, order Order) *Route {
	r := &Route{layout: newLayout(p), order: order}
	moves, found := r.search(pods)
	if !found {
		return nil
	}
	r.remaining = moves
	return r
}

// RouteLike returns a route of GivenOrder for the pods of some planned moves, or nil. It falls back on those moves if
// they still work, as a tight plan may have taken a longer search than a route gets. A move's To may be nil.
func (p *Problem) RouteLike(planned []Move) *Route {
	if r := p.Route(PodsOf(planned), GivenOrder); r != nil {
		return r
	}
	l := newLayout(p)
	for _, move := range planned {
		if move.To == nil || !l.fits(move.Pod, move.To) || !l.welcomes(move.Pod, move.To) {
			return nil
		}
		l.move(move.Pod, move.To)
	}
	l.rewind(0)
	return &Route{layout: l, order: GivenOrder, remaining: slices.Clone(planned)}
}

// search leaves the layout as it was.
func (r *Route) search(pods []*Pod) (moves []Move, found bool) {
	start := len(r.layout.moves)
	found = r.layout.place(pods, r.order)
	moves = slices.Clone(r.layout.moves[start:])
	r.layout.rewind(start)
	return moves, found
}

// Moves returns the moves that have not been made.
func (r *Route) Moves() []Move { return r.remaining }

// DestinationOf returns the node to which the route moves the pod.
func (r *Route) DestinationOf(pod *Pod) *Node {
	i := slices.IndexFunc(r.remaining, func(move Move) bool { return move.Pod == pod })
	return r.remaining[i].To
}

// Contested returns the nodes on which the pod, if it moved next, would take room that the route needs for another.
func (r *Route) Contested(pod *Pod) []*Node {
	r.index.fill(r.remaining, len(r.layout.Nodes))
	var contested []*Node
	for _, node := range r.index.involved {
		if r.layout.fits(pod, node) && !r.hasRoomToSpare(pod, node, r.index.byNode[node.Index]) {
			contested = append(contested, node)
		}
	}
	return contested
}

// hasRoomToSpare reports whether the moves still work if the pod goes to the node first. Those that have nothing to do
// with the node may be left out.
func (r *Route) hasRoomToSpare(pod *Pod, node *Node, moves []Move) bool {
	l := r.layout
	free := l.free[node.Index]
	free.add(&pod.Needs, -1)
	r.arrivals = append(r.arrivals[:0], l.arrivals[node.Index]...)
	r.arrivals = append(r.arrivals, pod)
	for _, move := range moves {
		if move.Pod == pod {
			continue
		}
		if move.Pod.Home == node {
			free.add(&move.Pod.Holds, 1)
		}
		if move.To != node {
			continue
		}
		if !l.hasRoom(move.Pod, &free) || !underCeiling(move.Pod, node, &free) || !l.MayJoin(move.Pod, node, r.arrivals) {
			return false
		}
		free.add(&move.Pod.Needs, -1)
		r.arrivals = append(r.arrivals, move.Pod)
	}
	return true
}

// CanDetour reports whether the other pods would still have room if the pod went to the node.
func (r *Route) CanDetour(pod *Pod, node *Node) (possible bool) {
	r.Try(func() { possible = r.Advance(pod, node) })
	return possible
}

// Try takes back whatever the function does to the route.
func (r *Route) Try(change func()) {
	start, remaining := len(r.layout.moves), r.remaining
	r.remaining = slices.Clone(remaining)
	change()
	r.layout.rewind(start)
	r.remaining = remaining
}

// Advance records that the pod has gone to the node. If that was contested, it looks for a new route for the other
// pods, and reports whether there is one.
func (r *Route) Advance(pod *Pod, node *Node) bool {
	stillValid := r.hasRoomToSpare(pod, node, r.remaining)
	r.layout.move(pod, node)
	r.remaining = slices.DeleteFunc(r.remaining, func(move Move) bool { return move.Pod == pod })
	if stillValid {
		return true
	}
	others := PodsOf(r.remaining)
	if r.order == AnyOrder {
		// It is nearly always enough to find other nodes for the pods that were to go to this one.
		var displaced []*Pod
		r.remaining = slices.DeleteFunc(r.remaining, func(move Move) bool {
			if move.To == node {
				displaced = append(displaced, move.Pod)
			}
			return move.To == node
		})
		extended := r.extend(displaced, r.layout.placeAsScheduled)
		if extended {
			return true
		}
	}
	var found bool
	r.remaining, found = r.search(others)
	return found
}

// Extend adds pods to a route of AnyOrder, if they have room beside those that it has.
func (r *Route) Extend(pods []*Pod) bool {
	return r.extend(pods, func(pods []*Pod) bool { return r.layout.place(pods, AnyOrder) })
}

func (r *Route) extend(pods []*Pod, place func([]*Pod) bool) bool {
	start := len(r.layout.moves)
	defer r.layout.rewind(start)
	for _, move := range r.remaining {
		r.layout.move(move.Pod, move.To)
	}
	placed := place(pods)
	if placed {
		r.remaining = slices.Clone(r.layout.moves[start:])
	}
	return placed
}

// Has reports whether the pod is among those that the route has yet to move.
func (r *Route) Has(pod *Pod) bool {
	return slices.ContainsFunc(r.remaining, func(move Move) bool { return move.Pod == pod })
}

// PodsOf returns the pod of each move.
func PodsOf(moves []Move) []*Pod {
	pods := make([]*Pod, len(moves))
	for i, move := range moves {
		pods[i] = move.Pod
	}
	return pods
}

// SafeLandings counts, up to limit, the wanted nodes that the scheduler prefers for the pod to every node that
// stays and is not wanted. The pod still lands well if fewer other pods than that are scheduled before it.
func (r *Route) SafeLandings(pod *Pod, limit int) int {
	l := r.layout
	bestUnwanted := l.bestScoreOverCeiling(pod)
	count := 0
	for node := range l.byScore(pod) {
		if count == limit || schedulerScore(l, pod, node) <= bestUnwanted {
			break
		}
		if l.welcomes(pod, node) {
			count++
		}
	}
	return count
}

// bestScoreOverCeiling returns the highest score of an open node on which the pod has room, but not under its ceiling.
func (l *layout) bestScoreOverCeiling(pod *Pod) float64 {
	best := outOfTheRunning
	if pod.Ceiling >= 1 {
		return best
	}
	for _, node := range l.open {
		free := &l.free[node.Index]
		if !underCeiling(pod, node, free) && l.hasRoom(pod, free) {
			best = max(best, schedulerScore(l, pod, node))
		}
	}
	return best
}
