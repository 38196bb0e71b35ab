package cluster

import "time"

// Pod returns the pod with the given key, or nil.
func (s *State) Pod(key string) *Pod { return s.pods[key] }

// SetPod adds or updates a pod, and takes ownership of the record. Whatever is
// new in it happened after since: the present for a watch event, and the last
// word from the previous watch for a list.
func (s *State) SetPod(update *Pod, since time.Time) {
	pod := s.pods[update.Key]
	if pod != nil && pod.UID != update.UID {
		s.DeletePod(pod.Key)
		pod = nil
	}
	horizon := s.clock.Now().Add(-s.restartHistory)
	if pod == nil {
		update.restarts = logRestarts(&Pod{}, update, since, horizon)
		s.addPod(update, since)
		return
	}

	restarted := pod.App.Restarts != update.App.Restarts || pod.Init.Restarts != update.Init.Restarts
	if restarted {
		pod.restarts = logRestarts(pod, update, since, horizon)
		pod.App.Restarts, pod.Init.Restarts = update.App.Restarts, update.Init.Restarts
		s.emitPod(PodRestarted, pod)
	}
	if pod.differs(update) {
		s.updatePod(pod, update, since)
	}
}

func (s *State) addPod(pod *Pod, since time.Time) {
	s.pods[pod.Key] = pod
	s.attach(pod)
	s.emitPod(PodAdded, pod)
	s.emitPlacement(pod)
	if workload := s.join(pod, since); workload != nil {
		s.observer.PodAdded(pod)
		s.TouchWorkload(workload)
	}
}

func (s *State) updatePod(pod, update *Pod, since time.Time) {
	before := *pod
	oldWorkload := s.leave(pod)
	s.detach(pod)
	update.Key, update.restarts, update.evicting, update.bound, update.sent = pod.Key, pod.restarts, pod.evicting, pod.bound, pod.sent
	if pod.Node != update.Node {
		update.bound = s.clock.Now().UnixNano()
	}
	*pod = *update
	s.attach(pod)
	workload := s.join(pod, since)

	s.emitPod(PodChanged, pod)
	if !pod.placesLike(&before) {
		s.emitVacated(&before)
		s.emitPlacement(pod)
	}
	s.observer.PodUpdated(&before, pod)
	if oldWorkload != workload {
		s.TouchWorkload(oldWorkload)
	}
	s.TouchWorkload(workload)
}

// DeletePod removes a pod.
func (s *State) DeletePod(key string) {
	pod := s.pods[key]
	if pod == nil {
		return
	}
	delete(s.pods, key)
	workload := s.leave(pod)
	s.detach(pod)
	pod.Terminating = true // for the moves that still point at it

	s.emitPod(PodRemoved, pod)
	s.emitVacated(pod)
	s.observer.PodDeleted(pod)
	s.TouchWorkload(workload)
}

func (s *State) emitPod(kind ChangeKind, pod *Pod) {
	s.changes = append(s.changes, Change{Kind: kind, ID: pod.Key, Node: pod.Node})
}
