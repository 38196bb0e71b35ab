package cluster

import (
	"iter"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// podTable holds the pods by key, and those that wait for a node. Bound pods are also on their Node.
type podTable struct {
	byKey      cow.Map[string, *Pod]
	lastSerial uint32

	pending cow.Slice[*Pod]
	// nominated is keyed by the name of the node, and pvcUsers by the key of the PVC.
	nominated cow.MultiMap[string, *Pod]
	pvcUsers  cow.Map[string, int]

	companionLeftAt cow.Map[PodID, time.Time]
}

// Pod returns the pod with the given key, or nil.
func (t *podTable) Pod(key string) *Pod { return t.byKey.Get(key) }

// AllPods yields every pod, bound or not, in no particular order. It leaves out the stand-ins.
func (t *podTable) AllPods() iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for _, pod := range t.byKey.All() {
			if !yield(pod) {
				return
			}
		}
	}
}

// PodByID returns the latest record of a pod, or nil if the pod has been deleted.
func (t *podTable) PodByID(id PodID) *Pod {
	if pod := t.byKey.Get(id.Key); pod != nil && pod.serial == id.serial {
		return pod
	}
	return nil
}

// Nominated returns the pods for which the scheduler is clearing room on a node.
func (t *podTable) Nominated(node *Node) []*Pod { return t.nominated.Get(node.Name) }

// HasNominations reports whether any pod is nominated to a node.
func (t *podTable) HasNominations() bool { return t.nominated.Len() > 0 }

// PVCUsers counts the bound pods and stand-ins that mount a PVC.
func (t *podTable) PVCUsers(key string) int64 { return int64(t.pvcUsers.Get(key)) }

// Unschedulable returns the pods that a scheduler has found no node for.
func (t *podTable) Unschedulable() []*Pod {
	pods := slices.Clone(t.pending.Items())
	return slices.DeleteFunc(pods, func(pod *Pod) bool { return !pod.FoundUnschedulable() })
}

// editUnbound applies a change to each list that a pod without a node belongs in.
func (t *podTable) editUnbound(w *cow.Writer, pod *Pod, change func([]*Pod) []*Pod) {
	if pod.awaitsScheduling() {
		t.pending.Edit(w, change)
	}
	if pod.Nominated != "" {
		t.nominated.Edit(w, pod.Nominated, change)
	}
}

func (t *podTable) countPVCUsers(w *cow.Writer, pod *Pod, sign int) {
	for _, pvc := range pod.PVCs {
		cow.Count(&t.pvcUsers, w, pvc, sign)
	}
}
