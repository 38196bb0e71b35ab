package binpack

import "slices"

// usefulVictims is a Cluster without the pods that it is no use to move for a Pending pod.
//
// A pod that needs at least as much as the Pending pod needs as much room made for it. If that room is on one of the
// targets, then the Pending pod could have had it, with one move fewer. Such pods look like the best victims of all, so
// the search would spend most of its effort on them.
type usefulVictims struct {
	Cluster
	pending *Pod
	// elsewhere are the nodes that are large enough for the Pending pod, and that it cannot use however much room they have.
	elsewhere []*Node
	podsOn    map[*Node][]*Pod
}

// withUsefulVictims returns the problem of making room for the pod on one of the targets.
func (p *Problem) withUsefulVictims(pending *Pod, targets []Target) *Problem {
	needsOnlyRoom := make([]bool, len(p.Nodes))
	for _, target := range targets {
		needsOnlyRoom[target.Node.Index] = len(target.Blockers) == 0
	}
	victims := &usefulVictims{Cluster: p.Cluster, pending: pending, podsOn: map[*Node][]*Pod{}}
	for _, node := range p.Nodes {
		if node.Receives && !needsOnlyRoom[node.Index] && victims.isEnough(&node.Capacity) {
			victims.elsewhere = append(victims.elsewhere, node)
		}
	}
	return &Problem{Cluster: victims, Nodes: p.Nodes, Resources: p.Resources, MaxSteered: p.MaxSteered}
}

// isEnough reports whether the Pending pod would fit into that much room.
func (u *usefulVictims) isEnough(room *Vector) bool {
	for r, needed := range u.pending.Needs {
		if room[r] < needed {
			return false
		}
	}
	return true
}

func (u *usefulVictims) isUseless(pod *Pod) bool {
	mayGoTo := func(node *Node) bool { return node != pod.Home && u.Access(pod, node) == Wanted }
	return u.isEnough(&pod.Needs) && !slices.ContainsFunc(u.elsewhere, mayGoTo)
}

// PodsOn implements Cluster.
func (u *usefulVictims) PodsOn(node *Node) []*Pod {
	pods, known := u.podsOn[node]
	if !known {
		pods = slices.DeleteFunc(slices.Clone(u.Cluster.PodsOn(node)), u.isUseless)
		u.podsOn[node] = pods
	}
	return pods
}

// LoadOf implements Cluster. It asks for a node's pods only if one of them may be as large as the Pending pod.
func (u *usefulVictims) LoadOf(node *Node) Load {
	all := u.Cluster.LoadOf(node)
	if !u.isEnough(&all.Largest) {
		return all
	}
	var useful Load
	for _, pod := range u.PodsOn(node) {
		useful.Add(&pod.Holds, pod.Priority)
	}
	return useful
}
