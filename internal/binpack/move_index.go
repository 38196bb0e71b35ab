package binpack

// moveIndex finds the moves of a route that take room on a node, or free some. It keeps its memory when it is filled again.
type moveIndex struct {
	// byNode has the moves to and from each node, in their order.
	byNode [][]Move
	// involved lists the nodes that have any.
	involved []*Node
}

func (x *moveIndex) fill(moves []Move, nodes int) {
	if x.byNode == nil {
		x.byNode = make([][]Move, nodes)
	}
	for _, node := range x.involved {
		x.byNode[node.Index] = x.byNode[node.Index][:0]
	}
	x.involved = x.involved[:0]
	for _, move := range moves {
		x.add(move.To, move)
		if move.Pod.Home != nil {
			x.add(move.Pod.Home, move)
		}
	}
}

func (x *moveIndex) add(node *Node, move Move) {
	if len(x.byNode[node.Index]) == 0 {
		x.involved = append(x.involved, node)
	}
	x.byNode[node.Index] = append(x.byNode[node.Index], move)
}
