package cluster

import (
	"maps"
	"slices"
	"time"
)

// Workload is a set of pods that replace one another.
type Workload struct {
	*Ref
	// Appeared is when its first pod arrived on the watch. It is zero for a workload that predates
	// the start.
	Appeared time.Time

	// live and ready count pods that are neither finished nor leaving.
	live, ready int
	pods        []*Pod
	// standIns hold room for pods that are not bound yet. reserved are those of these pods that exist.
	standIns, reserved []*Pod
	// retained counts the calls of Retain that have had no Release.
	retained int
	// ownerDeleted is set once the watch has shown the owner being deleted.
	ownerDeleted bool
}

// Pods returns the workload's pods in every state. The caller must not change the slice.
func (w *Workload) Pods() []*Pod { return w.pods }

// LivePods counts the pods that are neither finished nor leaving.
func (w *Workload) LivePods() int { return w.live }

// ReadyPods counts the live pods that are Ready.
func (w *Workload) ReadyPods() int { return w.ready }

// NewestCreation returns when the newest pod was created.
func (w *Workload) NewestCreation() time.Time {
	var newest uint32
	for _, pod := range w.pods {
		newest = max(newest, pod.created)
	}
	return time.Unix(int64(newest), 0)
}

// SeveralRevisions reports whether pods of more than one revision are live.
func (w *Workload) SeveralRevisions() bool {
	i := slices.IndexFunc(w.pods, (*Pod).Live)
	if i < 0 {
		return false
	}
	first := w.pods[i]
	return slices.ContainsFunc(w.pods[i:], func(pod *Pod) bool {
		return pod.Identity != first.Identity && pod.Live() && pod.revision() != first.revision()
	})
}

// Retain keeps the workload in the state even while it has no pod, until Release.
func (w *Workload) Retain() { w.retained++ }

// Release undoes one Retain.
func (w *Workload) Release() { w.retained-- }

// SetReserved says which of the workload's Pending pods have a stand-in.
func (w *Workload) SetReserved(pods []*Pod) { w.reserved = pods }

func (w *Workload) count(pod *Pod, sign int) {
	if !pod.Live() {
		return
	}
	w.live += sign
	if pod.Ready {
		w.ready += sign
	}
}

// Workload returns the workload of a pod in the state, or nil for a bare pod.
func (s *State) Workload(pod *Pod) *Workload {
	if pod.Workload == nil {
		return nil
	}
	return s.workloads[pod.Workload.ID]
}

// EnsureWorkload returns the workload with an ID, and adds it if it has no pod.
func (s *State) EnsureWorkload(id string) *Workload {
	if s.workloads[id] == nil {
		s.workloads[id] = &Workload{Ref: ParseRef(id)}
	}
	return s.workloads[id]
}

// WorkloadsThatWantPods returns, in no order, those that have pods, and the Deployments and
// StatefulSets that have lost their only one.
func (s *State) WorkloadsThatWantPods() []*Workload {
	for id, owner := range s.owners {
		if owner.replicas > 0 && (owner.Kind == KindDeployment || owner.Kind == KindStatefulSet) {
			s.EnsureWorkload(id)
		}
	}
	return slices.Collect(maps.Values(s.workloads))
}

// DeclaredReplicas returns the number of pods that the workload's owner wants, if the owner tells.
func (s *State) DeclaredReplicas(w *Workload) (replicas int, declared bool) {
	if owner := s.owners[w.ID]; owner != nil {
		return owner.replicas, owner.hasReplicas
	}
	return 0, false
}

// PodsOf returns the pods, in every state, of the workload with an ID.
func (s *State) PodsOf(id string) []*Pod {
	if w := s.workloads[id]; w != nil {
		return slices.Clone(w.pods)
	}
	return nil
}

// Siblings returns the pods of a pod's workload in every state, and the stand-ins for their replacements.
func (s *State) Siblings(pod *Pod) []*Pod {
	w := s.Workload(pod)
	if w == nil {
		return nil
	}
	return append(slices.Clip(w.pods), w.standIns...)
}

// TouchWorkload names a change to a workload, which may be nil, and drops it if nothing is left of it.
func (s *State) TouchWorkload(w *Workload) {
	if w == nil {
		return
	}
	s.observer.WorkloadChanged(w)
	s.emit(WorkloadChanged, w.ID)
	if len(w.pods) == 0 && w.retained == 0 && s.workloads[w.ID] == w {
		delete(s.workloads, w.ID)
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

// leave undoes join. The caller touches the workload afterwards.
func (s *State) leave(pod *Pod) *Workload {
	w := s.Workload(pod)
	if w != nil {
		w.pods = without(w.pods, pod)
		w.count(pod, -1)
	}
	return w
}
