package moves

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Index answers questions about the moves in flight. It changes nothing, so it is all that a rule gets.
type Index struct {
	state *cluster.State
	// all and each list of byWorkload are sorted oldest first.
	all        []*Move
	byWorkload map[*cluster.Workload][]*Move
	// byVictim keeps a move that is Done until its victim has been deleted.
	byVictim map[*cluster.Pod]*Move
}

// All returns the moves in flight, oldest first.
func (x *Index) All() []*Move { return x.all }

// Of returns the move whose victim the pod is, or nil.
func (x *Index) Of(victim *cluster.Pod) *Move { return x.byVictim[victim] }

// OfWorkload returns the moves that await a replacement from the workload, oldest first.
func (x *Index) OfWorkload(w *cluster.Workload) []*Move { return x.byWorkload[w] }

// ReplacedBy returns the move whose replacement the pod is, or nil.
func (x *Index) ReplacedBy(pod *cluster.Pod) *Move {
	for _, move := range x.byWorkload[x.state.Workload(pod)] {
		if move.Replacement() == pod {
			return move
		}
	}
	return nil
}

// ReservedOn returns the moves that hold room on a node.
func (x *Index) ReservedOn(name string) []*Move {
	if node := x.state.Node(name); node != nil && !node.Expecting() {
		return nil
	}
	var reserving []*Move
	for _, move := range x.all {
		if move.progress.standIn != nil && move.To == name {
			reserving = append(reserving, move)
		}
	}
	return reserving
}

// Replicas returns the number of pods that the workload wants. Where its owner does not tell, that is
// inferred from the pods.
func (x *Index) Replicas(w *cluster.Workload) int {
	if replicas, declared := x.state.DeclaredReplicas(w); declared {
		return replicas
	}
	return x.ExpectedPods(w)
}

// ExpectedPods counts the workload's live pods, and the replacements that are still to appear.
func (x *Index) ExpectedPods(w *cluster.Workload) int {
	expected := w.LivePods()
	for _, move := range x.byWorkload[w] {
		if move.Replacement() == nil {
			expected++
		}
	}
	return expected
}

// ExpectedPodsOf is ExpectedPods for one controller, such as one ReplicaSet of a Deployment.
func (x *Index) ExpectedPodsOf(w *cluster.Workload, controller types.UID) int {
	expected := 0
	for _, pod := range w.Pods() {
		if pod.Live() && pod.ControllerUID == controller {
			expected++
		}
	}
	for _, move := range x.byWorkload[w] {
		if move.Replacement() == nil && move.Victim.ControllerUID == controller {
			expected++
		}
	}
	return expected
}

// ReadyPods counts the workload's Ready pods that are staying. A dry run's replacements count too, as
// they stand for moves that have landed.
func (x *Index) ReadyPods(w *cluster.Workload) int {
	ready := w.ReadyPods()
	for _, move := range x.byWorkload[w] {
		if move.phase == DryRun && !move.Unschedulable {
			ready++
		}
	}
	return ready
}

// DisruptionsAllowed returns how many more the PDB allows, after the evictions of ours that its status
// does not show yet.
func (x *Index) DisruptionsAllowed(budget *cluster.Budget) int {
	allowed := budget.Allowed
	for _, move := range x.all {
		if move.Budget == budget.Key {
			allowed--
		}
	}
	return allowed
}

// exists reports whether the pod is still in the state.
func (x *Index) exists(pod *cluster.Pod) bool { return x.state.Pod(pod.Key) == pod }

func without(list []*Move, move *Move) []*Move {
	return slices.DeleteFunc(list, func(other *Move) bool { return other == move })
}
