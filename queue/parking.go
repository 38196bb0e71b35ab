package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// lot holds the parked moves, indexed by what wakes them. Waking a move only
// queues its key: it stays parked until that key is decided again.
type lot struct {
	// byNode is keyed by rule and node, and then by pod.
	byNode map[rule.Key]map[string]*spot
	byID   map[string]spots
	// byKinds has the spots that wait for a change to any object.
	byKinds map[audience]spots
	// lazy has, by Block.Lazily, the spots that no such change has roused yet.
	lazy    map[lazyAudience]spots
	roused  int
	alarms  map[int64]*alarm
	tickets uint64
}

type spot struct {
	rule.Parked
	// ticket keeps a move's place in line while it stays parked.
	ticket uint64
	// rises is when a spot that has been roused is to be woken.
	rises time.Time
}

type audience struct {
	kinds cluster.ChangeKind
	gate  placement.Gate
}

type lazyAudience struct {
	kinds    cluster.ChangeKind
	inShadow bool
}

type spots map[*spot]struct{}

// alarm is the one timer for all the moves that share a deadline.
type alarm struct {
	timer clock.Timer
	spots spots
}

func newLot() lot {
	return lot{
		byNode:  map[rule.Key]map[string]*spot{},
		byID:    map[string]spots{},
		byKinds: map[audience]spots{},
		lazy:    map[lazyAudience]spots{},
		alarms:  map[int64]*alarm{},
	}
}

func nodeKey(key rule.Key) rule.Key {
	key.Pod = ""
	return key
}

func podKey(p *rule.Parked) string {
	if p.Pod == nil {
		return ""
	}
	return p.Pod.Key
}

// Park makes blocked the only moves parked under key. It returns those that are
// news: not parked before, or parked for another reason.
func (q *Queue) Park(key rule.Key, blocked []rule.Parked) (news []rule.Parked) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.park(q.unpark(key), blocked)
}

// ParkMore is Park for the pods of a decision that is not finished. It leaves
// the moves of other pods where they are.
func (q *Queue) ParkMore(key rule.Key, blocked []rule.Parked) (news []rule.Parked) {
	q.mu.Lock()
	defer q.mu.Unlock()
	blocked = slices.DeleteFunc(blocked, func(parked rule.Parked) bool { return parked.Pod == nil })
	before := map[string]*spot{}
	for _, parked := range blocked {
		key.Pod = parked.Pod.Key
		maps.Copy(before, q.unpark(key))
	}
	return q.park(before, blocked)
}

func (q *Queue) park(before map[string]*spot, blocked []rule.Parked) (news []rule.Parked) {
	for _, parked := range blocked {
		s := &spot{Parked: parked}
		old := before[podKey(&parked)]
		if old != nil && old.Pod == parked.Pod {
			s.ticket, s.Why.Since = old.ticket, old.Why.Since
		} else {
			q.lot.tickets++
			s.ticket = q.lot.tickets
		}
		if old == nil || old.ticket != s.ticket || old.Block.Reason != parked.Block.Reason {
			news = append(news, s.Parked)
		}
		if q.index(s); old != nil && old.Block == parked.Block && !old.rises.IsZero() {
			q.add(s.item(), q.clock.Now()) // it was passed over, and its wake-up must not be lost
		}
	}
	return news
}

// Find returns a pod's parked move under the key's rule, or nil.
func (q *Queue) Find(key rule.Key, pod *cluster.Pod) *rule.Parked {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s := q.lot.byNode[nodeKey(key)][pod.Key]; s != nil && s.Pod == pod {
		return &s.Parked
	}
	return nil
}

// Forget unparks the moves of the keys that match.
func (q *Queue) Forget(matches func(rule.Key) bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for key := range q.lot.byNode {
		if matches(key) {
			q.unpark(key)
		}
	}
}

// Holds reports whether anything is parked under a key of a node or group.
func (q *Queue) Holds(key rule.Key) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.lot.byNode[key]) > 0
}

// Parked returns every parked move, longest waiting first.
func (q *Queue) Parked() []rule.Parked {
	q.mu.Lock()
	defer q.mu.Unlock()
	var all []*spot
	for _, onNode := range q.lot.byNode {
		all = slices.AppendSeq(all, maps.Values(onNode))
	}
	slices.SortFunc(all, func(a, b *spot) int { return cmp.Compare(a.ticket, b.ticket) })
	parked := make([]rule.Parked, len(all))
	for i, s := range all {
		parked[i] = s.Parked
	}
	return parked
}

// ParkedByReason counts the parked moves.
func (q *Queue) ParkedByReason() map[rule.Reason]int {
	q.mu.Lock()
	defer q.mu.Unlock()
	counts := map[rule.Reason]int{}
	for _, onNode := range q.lot.byNode {
		for _, s := range onNode {
			counts[s.Block.Reason]++
		}
	}
	return counts
}

func (q *Queue) index(s *spot) {
	node := nodeKey(s.Retry)
	if q.lot.byNode[node] == nil {
		q.lot.byNode[node] = map[string]*spot{}
	}
	q.lot.byNode[node][podKey(&s.Parked)] = s
	for _, waker := range s.Block.Wakers {
		if waker.ID == "" {
			insert(q.lot.byKinds, audience{waker.Kinds, waker.Gate}, s)
		} else {
			insert(q.lot.byID, waker.ID, s)
		}
	}
	if s.Block.Lazily != 0 {
		insert(q.lot.lazy, lazyAudience{s.Block.Lazily, s.InShadow}, s)
	}
	if deadline := s.Block.Deadline; !deadline.IsZero() {
		q.alarmAt(deadline).spots[s] = struct{}{}
	}
}

// unpark removes and returns the spots under key: those of a whole node, or the
// one of a pod.
func (q *Queue) unpark(key rule.Key) map[string]*spot {
	node := nodeKey(key)
	removed := q.lot.byNode[node]
	if key.Pod != "" {
		s := removed[key.Pod]
		if s == nil {
			return nil
		}
		delete(removed, key.Pod)
		removed = map[string]*spot{key.Pod: s}
	}
	if key.Pod == "" || len(q.lot.byNode[node]) == 0 {
		delete(q.lot.byNode, node)
	}
	for _, s := range removed {
		q.unindex(s)
	}
	return removed
}

func (q *Queue) unindex(s *spot) {
	for _, waker := range s.Block.Wakers {
		if waker.ID == "" {
			remove(q.lot.byKinds, audience{waker.Kinds, waker.Gate}, s)
		} else {
			remove(q.lot.byID, waker.ID, s)
		}
	}
	remove(q.lot.lazy, lazyAudience{s.Block.Lazily, s.InShadow}, s)
	if !s.rises.IsZero() {
		q.lot.roused--
		q.cancelAlarm(s, s.rises)
	}
	q.cancelAlarm(s, s.Block.Deadline)
}

func insert[K comparable](index map[K]spots, key K, s *spot) {
	if index[key] == nil {
		index[key] = spots{}
	}
	index[key][s] = struct{}{}
}

func remove[K comparable](index map[K]spots, key K, s *spot) {
	delete(index[key], s)
	if len(index[key]) == 0 {
		delete(index, key)
	}
}
