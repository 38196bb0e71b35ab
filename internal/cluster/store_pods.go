package cluster

import (
	"cmp"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// SetPod adds or updates a pod, and takes ownership of the record. Whatever is new in the record happened
// after since. For a watch event, since is now. For a list, it is the time of the last event before the list.
func (s *Store) SetPod(update *Pod, since time.Time) {
	old := s.Pod(update.Key)
	if old != nil && old.UID != update.UID {
		s.DeletePod(old.Key)
		old = nil
	}
	horizon := s.clock.Now().Add(-s.restartHistory)
	if old == nil {
		update.restarts = logRestarts(&Pod{}, update, since, horizon)
		s.addPod(update, since)
		return
	}

	if old.App.Restarts != update.App.Restarts || old.Init.Restarts != update.Init.Restarts {
		restarted := *old
		restarted.restarts = logRestarts(old, update, since, horizon)
		restarted.App.Restarts = update.App.Restarts
		restarted.Init.Restarts = update.Init.Restarts
		s.replaceRecord(old, &restarted)
		s.Announce(PodChange(PodRestarted, old))
		old = &restarted
	}
	if old.differs(update) {
		s.updatePod(old, update, since)
	}
}

func (s *Store) addPod(pod *Pod, since time.Time) {
	s.lastSerial++
	pod.serial = s.lastSerial
	s.insertPod(pod, since)
	s.Announce(PodChange(PodAdded, pod))
	s.Announce(placementChange(pod))
	if pod.Workload != nil {
		s.observer.PodAdded(pod)
		s.TouchWorkload(pod.Workload)
	}
}

func (s *Store) updatePod(old, pod *Pod, since time.Time) {
	// The new record inherits what the store knows about the pod beyond its API object.
	pod.Key = old.Key
	pod.serial = old.serial
	pod.restarts = old.restarts
	pod.evicting = old.evicting
	pod.rebalanced = old.rebalanced
	pod.bound = old.bound
	if pod.Node != old.Node {
		pod.bound = s.clock.Now().UnixNano()
	}
	s.removeFromWorkload(&s.writer, old)
	s.unplace(old)
	s.insertPod(pod, since)
	s.observer.PodRecordReplaced(old, pod)
	if pod.Finished() || !pod.Labels.equal(old.Labels) {
		s.noteCompanionLeft(old)
	}

	s.Announce(PodChange(PodChanged, pod))
	if !pod.samePlacement(old) {
		s.announceVacated(old)
		s.Announce(placementChange(pod))
	}
	s.observer.PodUpdated(old, pod)
	if !old.Workload.Same(pod.Workload) {
		s.TouchWorkload(old.Workload)
	}
	s.TouchWorkload(pod.Workload)
}

// DeletePod removes a pod.
func (s *Store) DeletePod(key string) {
	old := s.Pod(key)
	if old == nil {
		return
	}
	s.byKey.Delete(&s.writer, key)
	s.removeFromWorkload(&s.writer, old)
	s.unplace(old)
	s.companionLeftAt.Delete(&s.writer, old.ID())
	s.noteCompanionLeft(old)

	// The moves that still refer to the pod see it as terminating.
	deleted := *old
	deleted.Terminating = true
	s.observer.PodRecordReplaced(old, &deleted)
	s.Announce(PodChange(PodRemoved, &deleted))
	s.announceVacated(&deleted)
	s.observer.PodDeleted(&deleted)
	s.TouchWorkload(deleted.Workload)
}

// TouchWorkload announces a change to a workload, and drops the workload if nothing is left of it. The
// Ref may be nil.
func (s *Store) TouchWorkload(ref *Ref) {
	if ref == nil {
		return
	}
	s.observer.WorkloadChanged(ref)
	s.emit(WorkloadChanged, ref.ID)
	if workload := s.WorkloadByID(ref.ID); workload != nil && len(workload.pods) == 0 && workload.retained == 0 {
		s.workloads.Delete(&s.writer, ref.ID)
	}
}

func (s *Store) insertPod(pod *Pod, since time.Time) {
	s.indexSelectorsOf(&s.writer, pod.Template)
	s.place(pod)
	s.byKey.Set(&s.writer, pod.Key, pod)
	s.addToWorkload(&s.writer, pod, since)
}

// replaceRecord swaps in a record that differs from the old one only in fields that no index uses.
func (s *Store) replaceRecord(old, pod *Pod) {
	s.replacePlaced(old, pod)
	workload := s.editWorkload(&s.writer, pod.Workload)
	if workload != nil {
		workload.count(old, -1)
		workload.count(pod, 1)
	}
	s.observer.PodRecordReplaced(old, pod)
}

// announceVacated announces that a pod may no longer take up the room that its old record shows.
func (s *Store) announceVacated(old *Pod) {
	if old.Finished() {
		return
	}
	s.Announce(placementChange(old))
	if node := cmp.Or(old.Node, old.Nominated); node != "" {
		s.Announce(NodeChange(RoomFreed, node))
	}
}

// place adds a pod or a stand-in to the indexes that package placement reads. unplace removes it.
func (r *Reader) place(pod *Pod) {
	if pod.Node == "" {
		r.editUnbound(&r.writer, pod, cow.Append(pod))
		return
	}
	node := r.editNode(&r.writer, pod.Node)
	pod.Node = node.Name // All pods on the node share one copy of its name, which saves memory.
	node.addPod(pod)
	if !pod.Finished() {
		r.editClass(&r.writer, pod, insertByNode(pod))
		r.countPVCUsers(&r.writer, pod, 1)
	}
}

func (r *Reader) unplace(pod *Pod) {
	if pod.Node == "" {
		r.editUnbound(&r.writer, pod, cow.Remove(pod))
		return
	}
	node := r.editNode(&r.writer, pod.Node)
	node.removePod(pod)
	r.dropIfUnused(&r.writer, node)
	if pod.Finished() {
		return
	}
	r.countPVCUsers(&r.writer, pod, -1)
	emptied := r.editClass(&r.writer, pod, cow.Remove(pod))
	if emptied && pod.HasPreferences() {
		r.labelCache.forget(pod.Template)
	}
}

// replacePlaced swaps a pod's record in every index. Unlike replaceRecord, it leaves the workload's counts alone.
func (r *Reader) replacePlaced(old, pod *Pod) {
	replace := cow.Replace(old, pod)
	r.byKey.Set(&r.writer, pod.Key, pod)
	workload := r.editWorkload(&r.writer, pod.Workload)
	if workload != nil {
		workload.pods = replace(workload.pods)
	}
	if pod.Node == "" {
		r.editUnbound(&r.writer, old, replace)
		return
	}
	r.editNode(&r.writer, pod.Node).replacePod(old, pod)
	if !pod.Finished() {
		r.editClass(&r.writer, pod, replace)
	}
}

func (r *Reader) addStandIn(pod *Pod) {
	r.place(pod)
	workload := r.editWorkload(&r.writer, pod.Workload)
	if workload != nil {
		workload.standIns = append(workload.standIns, pod)
	}
}

func (r *Reader) removeStandIn(pod *Pod) {
	r.unplace(pod)
	workload := r.editWorkload(&r.writer, pod.Workload)
	if workload != nil {
		workload.standIns = cow.Remove(pod)(workload.standIns)
	}
}
