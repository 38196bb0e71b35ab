package queue

import (
	"cmp"
	"iter"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// parkedIndex holds the parked moves, indexed by what wakes them. Waking a move only queues its key:
// the move stays parked until that key has been decided again.
type parkedIndex struct {
	// bySubject is keyed by a Key without its Pod, and then by the pod's key. A subject that waits as a
	// whole has the empty key.
	bySubject map[rule.Key]map[string]*entry
	// byID has the entries that wait for a change to one object, and byKinds those for which any will do.
	byID    map[string]entrySet
	byKinds map[hintKey]entrySet
	// awake has the woken entries of each key that is still queued. They are left out of byKinds meanwhile, so that a run of
	// changes, such as the ends of many moves, visits each of them once.
	awake map[rule.Key][]*entry
	// lazy has the entries with a Block.Lazily, until such a change comes. scheduledRetries counts them after that.
	lazy             map[lazyKey]entrySet
	scheduledRetries int
	// alarms is keyed by the deadline, in Unix nanoseconds.
	alarms map[int64]*alarm
	// parkings counts all the times that a move has been parked.
	parkings Mark
}

// Mark is a point in the sequence of parkings.
type Mark uint64

type entry struct {
	rule.Parked
	// first keeps the move's place in line for as long as it stays parked. latest is when it was last decided.
	first, latest Mark
	// retryAt is set once a lazy change has scheduled a retry.
	retryAt time.Time
	// isAwake is true while the entry is parked, and in the index's awake.
	isAwake bool
}

type entrySet = sets.Set[*entry]

// hintKey groups the hints that one call of their prefilter can rule out together.
type hintKey struct {
	kinds     cluster.ChangeKind
	prefilter placement.EventPrefilter
}

type lazyKey struct {
	kinds    cluster.ChangeKind
	inShadow bool
}

// alarm is the one timer for all the entries that share a deadline.
type alarm struct {
	timer   clock.Timer
	entries entrySet
}

func newParkedIndex() parkedIndex {
	return parkedIndex{
		bySubject: map[rule.Key]map[string]*entry{},
		byID:      map[string]entrySet{},
		byKinds:   map[hintKey]entrySet{},
		awake:     map[rule.Key][]*entry{},
		lazy:      map[lazyKey]entrySet{},
		alarms:    map[int64]*alarm{},
	}
}

func withoutPod(key rule.Key) rule.Key {
	key.Pod = ""
	return key
}

func (e *entry) podKey() string {
	if e.Pod == nil {
		return ""
	}
	return e.Pod.Key
}

func (e *entry) lazyKey() lazyKey { return lazyKey{kinds: e.Block.Lazily, inShadow: e.InShadow} }

func firstVictimFirst(a, b *entry) int {
	return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(a.first, b.first))
}

// insert enters an entry in every index but that of the alarms, whose timers the Queue sets.
func (x *parkedIndex) insert(e *entry) {
	subject := withoutPod(e.Retry)
	if x.bySubject[subject] == nil {
		x.bySubject[subject] = map[string]*entry{}
	}
	x.bySubject[subject][e.podKey()] = e
	for _, hint := range e.Block.Hints {
		if hint.ID != "" {
			insertInto(x.byID, hint.ID, e)
		}
	}
	x.insertByKinds(e)
	if e.Block.Lazily != 0 {
		insertInto(x.lazy, e.lazyKey(), e)
	}
}

func (x *parkedIndex) remove(e *entry) {
	subject := withoutPod(e.Retry)
	delete(x.bySubject[subject], e.podKey())
	if len(x.bySubject[subject]) == 0 {
		delete(x.bySubject, subject)
	}
	for _, hint := range e.Block.Hints {
		if hint.ID != "" {
			removeFrom(x.byID, hint.ID, e)
		}
	}
	x.removeByKinds(e)
	e.isAwake = false
	removeFrom(x.lazy, e.lazyKey(), e)
	if !e.retryAt.IsZero() {
		x.scheduledRetries--
		x.cancelAlarm(e, e.retryAt)
	}
	x.cancelAlarm(e, e.Block.Deadline)
}

func (x *parkedIndex) insertByKinds(e *entry) {
	for _, hint := range e.Block.Hints {
		if hint.ID == "" {
			insertInto(x.byKinds, hintKey{hint.Kinds, hint.Prefilter}, e)
		}
	}
}

func (x *parkedIndex) removeByKinds(e *entry) {
	for _, hint := range e.Block.Hints {
		if hint.ID == "" {
			removeFrom(x.byKinds, hintKey{hint.Kinds, hint.Prefilter}, e)
		}
	}
}

// markAwake is for an entry whose key is queued.
func (x *parkedIndex) markAwake(e *entry) {
	if e.isAwake {
		return
	}
	e.isAwake = true
	x.awake[e.Retry] = append(x.awake[e.Retry], e)
	x.removeByKinds(e)
}

// listenAgain is for a key that has left the queue. Its entries stay parked if the key is not decided after all.
func (x *parkedIndex) listenAgain(key rule.Key) {
	for _, e := range x.awake[key] {
		if e.isAwake {
			e.isAwake = false
			x.insertByKinds(e)
		}
	}
	delete(x.awake, key)
}

// removeUpTo removes the entries under a key that have not been parked again since the mark. The key
// stands for one pod if it has one, and otherwise for its whole subject.
func (x *parkedIndex) removeUpTo(key rule.Key, mark Mark) {
	entries := x.bySubject[withoutPod(key)]
	if key.Pod != "" {
		if e := entries[key.Pod]; e != nil && e.latest <= mark {
			x.remove(e)
		}
		return
	}
	for _, e := range entries {
		if e.latest <= mark {
			x.remove(e)
		}
	}
}

func (x *parkedIndex) cancelAlarm(e *entry, deadline time.Time) {
	instant := deadline.UnixNano()
	alarm := x.alarms[instant]
	if alarm == nil {
		return
	}
	alarm.entries.Delete(e)
	if alarm.entries.Len() == 0 {
		alarm.timer.Stop()
		delete(x.alarms, instant)
	}
}

// waitingFor yields the entries that have a hint which may match the change. It may yield one twice.
func (x *parkedIndex) waitingFor(change cluster.Change) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for e := range x.byID[change.ID] {
			if !yield(e) {
				return
			}
		}
		for key, entries := range x.byKinds {
			if !change.Is(key.kinds) || key.prefilter != nil && !key.prefilter.Passes(change) {
				continue
			}
			for e := range entries {
				if !yield(e) {
					return
				}
			}
		}
	}
}

func insertInto[K comparable](index map[K]entrySet, key K, e *entry) {
	if index[key] == nil {
		index[key] = entrySet{}
	}
	index[key].Insert(e)
}

func removeFrom[K comparable](index map[K]entrySet, key K, e *entry) {
	delete(index[key], e)
	if len(index[key]) == 0 {
		delete(index, key)
	}
}
