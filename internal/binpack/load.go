package binpack

// Load sums up the pods that keep a node from being empty. It lets a search rule the node out without a record of each.
type Load struct {
	Pods int
	// Total is the room that they hold together, and Largest has the most of each resource that one of them holds.
	Total, Largest Vector
	// LowestPriority means nothing if there are no Pods.
	LowestPriority int32
}

// Add counts one more pod.
func (l *Load) Add(holds *Vector, priority int32) {
	if l.Pods == 0 || priority < l.LowestPriority {
		l.LowestPriority = priority
	}
	l.Pods++
	for r, amount := range holds {
		l.Total[r] += amount
		l.Largest[r] = max(l.Largest[r], amount)
	}
}

// loadOf asks the Cluster once about each node.
func (p *Problem) loadOf(node *Node) *Load {
	if p.loads == nil {
		p.loads = make([]*Load, len(p.Nodes))
	}
	if p.loads[node.Index] == nil {
		p.loads[node.Index] = new(p.LoadOf(node))
	}
	return p.loads[node.Index]
}
