package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Park makes the given moves the only ones that are parked under a key. It returns those that are
// news: not parked before, or parked for another reason.
func (q *Queue) Park(key rule.Key, blocked []rule.Parked) (news []rule.Parked) {
	before := q.Mark()
	news = q.ParkMore(key, blocked)
	q.UnparkUpTo(key, before)
	return news
}

// ParkMore is Park, but leaves the moves of other pods where they are.
func (q *Queue) ParkMore(key rule.Key, blocked []rule.Parked) (news []rule.Parked) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, parked := range blocked {
		q.parked.parkings++
		added := &entry{Parked: parked, first: q.parked.parkings, latest: q.parked.parkings}
		old := q.parked.bySubject[withoutPod(key)][added.podKey()]
		if old != nil {
			q.parked.remove(old)
		}
		stillParked := old != nil && old.Pod.Same(parked.Pod)
		if stillParked {
			added.first = old.first
			added.Why.Since = old.Why.Since
		}
		if !stillParked || old.Block.Reason != parked.Block.Reason {
			news = append(news, added.Parked)
		}
		q.parked.insert(added)
		if !parked.Block.Deadline.IsZero() {
			q.wakeAt(parked.Block.Deadline, added)
		}
	}
	return news
}

// Mark returns the present point, for a decision that parks its moves one by one and then calls UnparkUpTo.
func (q *Queue) Mark() Mark {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.parked.parkings
}

// UnparkUpTo removes the moves under a key that have not been parked again since the mark.
func (q *Queue) UnparkUpTo(key rule.Key, mark Mark) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.parked.removeUpTo(key, mark)
}

// Forget unparks the moves of the keys that match.
func (q *Queue) Forget(matches func(rule.Key) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key := range q.parked.bySubject {
		if matches(key) {
			q.parked.removeUpTo(key, q.parked.parkings)
		}
	}
}

// Find returns a pod's parked move under the key's rule and subject, or nil.
func (q *Queue) Find(key rule.Key, pod *cluster.Pod) *rule.Parked {
	q.mu.Lock()
	defer q.mu.Unlock()
	if e := q.parked.bySubject[withoutPod(key)][pod.Key]; e != nil && e.Pod.Same(pod) {
		return &e.Parked
	}
	return nil
}

// Holds reports whether anything is parked under the key of a node or a group.
func (q *Queue) Holds(key rule.Key) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.parked.bySubject[key]) > 0
}

// HoldsOnly reports whether something is parked under the key of a node or a group, and all of it for one reason.
func (q *Queue) HoldsOnly(key rule.Key, reason rule.Reason) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	entries := q.parked.bySubject[key]
	for _, e := range entries {
		if e.Block.Reason != reason {
			return false
		}
	}
	return len(entries) > 0
}

// Parked returns every parked move, longest waiting first.
func (q *Queue) Parked() []rule.Parked {
	q.mu.Lock()
	var all []*entry
	for _, entries := range q.parked.bySubject {
		all = slices.AppendSeq(all, maps.Values(entries))
	}
	q.mu.Unlock()

	// What is read below never changes, so the sorting need not hold up the queue.
	slices.SortFunc(all, func(a, b *entry) int { return cmp.Compare(a.first, b.first) })
	parked := make([]rule.Parked, len(all))
	for i, e := range all {
		parked[i] = e.Parked
	}
	return parked
}

// ParkedByReason counts the parked moves.
func (q *Queue) ParkedByReason() map[rule.Reason]int {
	q.mu.Lock()
	defer q.mu.Unlock()
	counts := map[rule.Reason]int{}
	for _, entries := range q.parked.bySubject {
		for _, e := range entries {
			counts[e.Block.Reason]++
		}
	}
	return counts
}
