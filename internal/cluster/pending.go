package cluster

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
)

// awaitsScheduling reports whether a scheduler is looking for a node for the pod.
func (p *Pod) awaitsScheduling() bool {
	return p.Node == "" && !p.gated && !p.Finished() && !p.Terminating && p.Surge == nil
}

var unschedulable = Condition{v1.PodScheduled, v1.ConditionFalse, v1.PodReasonUnschedulable}

// FoundUnschedulable reports whether a scheduler has marked the pod unschedulable.
func (p *Pod) FoundUnschedulable() bool { return slices.Contains(p.Status.Conditions, unschedulable) }

// PendingSince returns when a scheduler marked the pod unschedulable, or else when the pod was created.
func (p *Pod) PendingSince() time.Time {
	i := slices.Index(p.Status.Conditions, unschedulable)
	if i >= 0 && p.Transitioned(i).After(p.Created()) {
		return p.Transitioned(i)
	}
	return p.Created()
}

// Pending returns, oldest first, the pods that will take room on a node as soon as there is some. It
// leaves out the pods for which a move has already reserved room.
func (r *Reader) Pending() []*Pod {
	var pending []*Pod
	for _, pod := range r.pending.Items() {
		if !r.HasReservation(pod) && r.MayBeScheduled(pod) {
			pending = append(pending, pod)
		}
	}
	return pending
}

// HasPending reports whether one of Pending matches. It is quicker than Pending if matches rules out most pods.
func (r *Reader) HasPending(matches func(*Pod) bool) bool {
	return slices.ContainsFunc(r.pending.Items(), func(pod *Pod) bool {
		return matches(pod) && !r.HasReservation(pod) && r.MayBeScheduled(pod)
	})
}

// MayBeScheduled reports whether free room could get a Pending pod bound. It is false for a pod that
// waits for something else, such as a PVC.
func (r *Reader) MayBeScheduled(pod *Pod) bool {
	if r.lacksPVC(pod) {
		return false
	}
	if pod.FoundUnschedulable() {
		// Reflex cannot tell whether a volume, a device or the rest of a gang is available. For such a pod
		// it relies on the reason that the scheduler gave.
		unmodelled := r.hasUnboundPVC(pod) || pod.DeviceClaims || pod.Grouped
		return !unmodelled || pod.Status.LacksRoom
	}
	lapses := r.PendingExpiry(pod)
	return lapses.IsZero() || lapses.After(r.clock.Now())
}

const (
	// otherSchedulerTimeout is how long a scheduler other than the default gets to show that it exists.
	otherSchedulerTimeout = 10 * time.Second
	// bindTimeout is how long kube-scheduler holds a node for a pod whose volumes are being made.
	bindTimeout = 10 * time.Minute
)

// PendingExpiry returns when Reflex stops expecting a Pending pod to be bound, if no scheduler has
// marked the pod unschedulable. It returns the zero time if that never happens.
func (r *Reader) PendingExpiry(pod *Pod) time.Time {
	switch {
	case pod.FoundUnschedulable() || pod.Nominated != "":
		return time.Time{}
	case pod.Scheduler != "" && pod.Scheduler != v1.DefaultSchedulerName:
		return pod.Created().Add(otherSchedulerTimeout)
	case r.hasUnboundPVC(pod):
		return pod.Created().Add(bindTimeout)
	}
	return time.Time{}
}

func (r *Reader) lacksPVC(pod *Pod) bool {
	return r.Source(KindPVC) == Synced && slices.ContainsFunc(pod.PVCs, func(key string) bool {
		pvc := r.PVC(key)
		return pvc == nil || pvc.Deleting
	})
}
