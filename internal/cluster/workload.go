package cluster

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// Workload is a set of pods that replace one another. A *Workload is valid only until its store next
// changes, so code that needs the workload for longer must keep its Ref.
type Workload struct {
	*Ref
	// Appeared is when its first pod arrived on the watch. It is zero for a workload that predates
	// the start.
	Appeared time.Time

	// live and ready count pods that are neither finished nor leaving.
	live, ready int
	pods        []*Pod
	// standIns hold room for replacements that are not bound yet. reserved lists those replacements that
	// already exist as Pending pods.
	standIns []*Pod
	reserved []PodID
	// retained counts the calls of RetainWorkload that have had no ReleaseWorkload.
	retained int
	stamp    cow.Stamp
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
		return pod.ReplicaMeta != first.ReplicaMeta && pod.Live() && pod.revision() != first.revision()
	})
}

func (w *Workload) count(pod *Pod, sign int) {
	if !pod.Live() {
		return
	}
	w.live += sign
	if pod.Ready {
		w.ready += sign
	}
}

// clone returns a copy whose pods can be changed.
func (w *Workload) clone() *Workload {
	workload := *w
	workload.pods = slices.Clone(w.pods)
	workload.standIns = slices.Clone(w.standIns)
	return &workload
}
