package cluster

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Workload is a set of pods that replace one another, and their moves.
type Workload struct {
	*Ref
	// Appeared is when its first pod arrived on the watch. It is zero for a
	// workload that predates the start.
	Appeared time.Time

	// live and ready count pods that are neither finished nor leaving.
	live, ready int
	pods        []*Pod
	moves       []*Move
	supposed    []*Pod
	// ownerDeleted is set once the watch has shown the owner being deleted.
	ownerDeleted bool
}

// Workload returns the workload of a pod in the state, or nil for a bare pod.
func (s *State) Workload(pod *Pod) *Workload {
	if pod.Workload == nil {
		return nil
	}
	return s.workloads[pod.Workload.ID]
}

// Replicas is the number of pods that the workload wants. Where its owner does
// not tell, that is inferred from the pods.
func (s *State) Replicas(w *Workload) int {
	if replicas, ok := s.declaredReplicas(w); ok {
		return replicas
	}
	return w.Expected()
}

func (s *State) declaredReplicas(w *Workload) (int, bool) {
	if owner := s.owners[w.ID]; owner != nil {
		return owner.replicas, owner.hasReplicas
	}
	return 0, false
}

// Ready counts the Ready pods that are staying. A dry run's replacements count
// too, as they stand for moves that have landed.
func (w *Workload) Ready() int {
	ready := w.ready
	for _, move := range w.moves {
		if move.stage == rehearsed && !move.Homeless() {
			ready++
		}
	}
	return ready
}

// PodsOf returns the pods, in every state, of the workload with an ID.
func (s *State) PodsOf(id string) []*Pod {
	if w := s.workloads[id]; w != nil {
		return slices.Clone(w.pods)
	}
	return nil
}

// Siblings returns the pods of a pod's workload in every state, and the
// stand-ins for their replacements.
func (s *State) Siblings(pod *Pod) []*Pod {
	w := s.Workload(pod)
	if w == nil {
		return nil
	}
	pods := append(slices.Clip(w.pods), w.supposed...)
	for _, move := range w.moves {
		if move.reservation != nil {
			pods = append(pods, move.reservation)
		}
	}
	return pods
}

// Expected counts the live pods and the replacements that are still to appear.
func (w *Workload) Expected() int {
	expected := w.live
	for _, move := range w.moves {
		if move.replacement == nil {
			expected++
		}
	}
	return expected
}

// ExpectedOf is Expected for the pods of one controller.
func (w *Workload) ExpectedOf(controller types.UID) int {
	expected := 0
	for _, pod := range w.pods {
		if pod.Live() && pod.ControllerUID == controller {
			expected++
		}
	}
	for _, move := range w.moves {
		if move.replacement == nil && move.Victim.ControllerUID == controller {
			expected++
		}
	}
	return expected
}

// SeveralRevisions reports whether pods of more than one revision are live.
func (w *Workload) SeveralRevisions() bool {
	first := slices.IndexFunc(w.pods, (*Pod).Live)
	return first >= 0 && slices.ContainsFunc(w.pods[first:], func(pod *Pod) bool {
		return pod.Identity != w.pods[first].Identity && pod.Live() && pod.revision() != w.pods[first].revision()
	})
}

// Pods returns the workload's pods in every state. The caller must not change the slice.
func (w *Workload) Pods() []*Pod { return w.pods }

// Moves returns the workload's moves, oldest first.
func (w *Workload) Moves() []*Move { return w.moves }

// Slots returns the pacing slots that the move holds: for a pod that was Ready,
// and for one that was not. It holds both if it took over from another move.
func (m *Move) Slots() (ready, unready int) { return m.readySlots, m.unreadySlots }

func (w *Workload) newest() (created uint32) {
	for _, pod := range w.pods {
		created = max(created, pod.created)
	}
	return created
}

func (w *Workload) count(pod *Pod, sign int) {
	if pod.Live() {
		w.live += sign
		if pod.Ready {
			w.ready += sign
		}
	}
}

// join adds a pod to its workload, and returns that.
func (s *State) join(pod *Pod, since time.Time) *Workload {
	if pod.Workload == nil {
		return nil
	}
	w := s.Workload(pod)
	if w == nil {
		w = &Workload{Ref: pod.Workload, Appeared: since}
		s.workloads[w.ID] = w
	}
	w.pods = append(w.pods, pod)
	w.count(pod, 1)
	return w
}

// leave undoes join. The caller settles the workload afterwards.
func (s *State) leave(pod *Pod) *Workload {
	w := s.Workload(pod)
	if w != nil {
		w.pods = without(w.pods, pod)
		w.count(pod, -1)
	}
	return w
}

// markLeaving ties a pod to the move that evicts it, or with nil unties it.
func (s *State) markLeaving(pod *Pod, move *Move) {
	s.emitPlacement(pod)
	if s.pods[pod.Key] != pod {
		pod.move = move
		return
	}
	recount := func(sign int) {
		if w := s.Workload(pod); w != nil {
			w.count(pod, sign)
		}
		if pod.Node != "" && !pod.Finished() {
			s.count(pod, s.nodes[pod.Node], int64(sign))
		}
	}
	recount(-1)
	pod.move = move
	recount(1)
}
