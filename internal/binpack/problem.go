// Package binpack searches for plans of several moves. It sees nodes and pods as vectors of resources, which
// makes it fast enough to try thousands of layouts. Package planner builds its problems, and checks its answers
// against the full model of the scheduler.
//
// There are three searches. Route finds a node for each of some pods. Consolidate finds the nodes that are worth
// emptying. MakeRoom finds the fewest moves after which a Pending pod fits. Each does a bounded amount of work,
// which is counted and not timed, so the same problem always gets the same answer.
package binpack

import (
	"cmp"
	"slices"
)

// MaxResources is how many resources a problem can have.
const MaxResources = 8

// These resources have the same position in every Vector.
const (
	CPU = iota
	Memory
	PodSlots
	// FirstOtherResource is the position of the first of the resources that differ between problems.
	FirstOtherResource
)

// Vector is an amount of each resource.
type Vector [MaxResources]int64

func (v *Vector) add(other *Vector, times int64) {
	for i := range v {
		v[i] += times * other[i]
	}
}

// Node is one node of a problem.
type Node struct {
	// Index is the node's position in Problem.Nodes.
	Index          int
	Capacity, Free Vector
	// Receives is true if pods may be moved to the node.
	Receives bool
}

// Pod is a pod that may have to move, or a Pending pod.
type Pod struct {
	// Index lets the Cluster find its own record of the pod.
	Index int
	// Home is nil for a Pending pod.
	Home *Node
	// Holds is the room that the pod frees by leaving, and Needs is what its replacement requests.
	Holds, Needs Vector
	// Ceiling is the share, from 0 to 1, up to which the pod may fill a node's CPU and memory.
	Ceiling float64
	// Priority decides between plans with as many moves. The lower pod is the one to move.
	Priority int32
	// Packs is true if the pod's scheduler prefers fuller nodes.
	Packs bool
}

// Access is what a node is to a pod, apart from the room that it has.
type Access uint8

const (
	// Infeasible means that the scheduler would not put the pod there.
	Infeasible Access = iota
	// Unwanted means that the scheduler might, and that this would do harm.
	Unwanted
	Wanted
)

// Cluster answers what vectors cannot. The answers cost more than arithmetic, so the searches ask late.
type Cluster interface {
	// PodsOn returns the pods that keep a node from being empty. Those that are cheaper to move come first.
	PodsOn(*Node) []*Pod
	// LoadOf sums up the same pods.
	LoadOf(*Node) Load
	Movable(*Pod) bool
	Access(*Pod, *Node) Access
	// MayJoin reports whether a pod may go to a node to which the other pods have been moved.
	MayJoin(pod *Pod, node *Node, arrivals []*Pod) bool
}

// Problem is a cluster as the searches see it. They do not change it.
type Problem struct {
	Cluster
	Nodes []*Node
	// Resources is how many positions of a Vector are in use.
	Resources int
	// MaxSteered is from how many nodes one replacement can be steered away. If it is 0, each pod goes where
	// the scheduler puts it.
	MaxSteered int

	// size is nil until LargestFirst needs it.
	size func(*Pod) float64
	// loads has an entry for each node once a search has needed any.
	loads []*Load
}

// Move is one step of a plan.
type Move struct {
	Pod *Pod
	To  *Node
}

// sizer returns a measure of how hard a pod is to place: the sum of its shares of the room that the nodes will have
// left once all the given pods are on them. The resource that runs out first therefore counts most.
func (p *Problem) sizer(nodes []*Node, pods []*Pod) func(*Pod) float64 {
	var left Vector
	for _, node := range nodes {
		for r := range p.Resources {
			left[r] += max(node.Free[r], 0)
		}
	}
	for _, pod := range pods {
		left.add(&pod.Needs, -1)
	}
	return func(pod *Pod) float64 {
		size := 0.0
		for r := range p.Resources {
			size += float64(pod.Needs[r]) / float64(max(left[r], 0)+1)
		}
		return size
	}
}

// LargestFirst returns the pods in the order in which to move them: the hardest to place first, while there is most room.
func (p *Problem) LargestFirst(pods []*Pod) []*Pod {
	if p.size == nil {
		receivers := slices.DeleteFunc(slices.Clone(p.Nodes), func(node *Node) bool { return !node.Receives })
		p.size = p.sizer(receivers, nil)
	}
	return sortedBySize(pods, p.size)
}

func sortedBySize(pods []*Pod, size func(*Pod) float64) []*Pod {
	return slices.SortedStableFunc(slices.Values(pods), func(a, b *Pod) int { return cmp.Compare(size(b), size(a)) })
}
