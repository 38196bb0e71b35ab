package cluster

import (
	"time"

	v1 "k8s.io/api/core/v1"
)

// controllerClockSkew is how far the controller manager's clock may be behind Reflex's.
const controllerClockSkew = time.Second

// AvailableAt returns from when a Ready pod counts as available, which is minReadySeconds after
// it became Ready. The zero time means that being Ready is enough.
func (s *State) AvailableAt(pod *Pod) time.Time {
	owner := s.Controller(pod)
	if owner == nil || owner.MinReady == 0 {
		return time.Time{}
	}
	for i, condition := range pod.Status.Conditions {
		if readySince := pod.Transitioned(i); condition.Type == v1.PodReady && !readySince.IsZero() {
			return readySince.Add(owner.MinReady + controllerClockSkew)
		}
	}
	return time.Time{}
}

// IsAvailable reports whether the pod has been Ready for its workload's minReadySeconds.
func (s *State) IsAvailable(pod *Pod) bool {
	return pod.Ready && !s.AvailableAt(pod).After(s.clock.Now())
}

// Warming counts the workload's Ready pods that are not available yet, and returns when the first
// of them will be.
func (s *State) Warming(w *Workload) (count int, next time.Time) {
	if len(w.pods) == 0 {
		return 0, next
	}
	if owner := s.Controller(w.pods[0]); owner == nil || owner.MinReady == 0 {
		return 0, next
	}
	for _, pod := range w.pods {
		if pod.Live() && pod.Ready && !s.IsAvailable(pod) {
			count++
			next = Earliest(next, s.AvailableAt(pod))
		}
	}
	return count, next
}
