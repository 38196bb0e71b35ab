package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// longestBurst is how many quiet periods a key waits at most.
const longestBurst = 5

// burst is a run of changes that all concern one key.
type burst struct {
	first, last time.Time
	timer       clock.Timer
}

// Merge queues a key in the routine lane once Merge has not been called for it for a quiet period.
// Under constant change the key is queued all the same, after a few such periods.
func (q *Queue) Merge(key rule.Key, quiet time.Duration) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.merge(key, quiet, now)
}

func (q *Queue) merge(key rule.Key, quiet time.Duration, now time.Time) {
	if quiet == 0 {
		q.add(item{Key: key}, rule.Routine, now)
		return
	}
	if ongoing := q.bursts[key]; ongoing != nil {
		ongoing.last = now
		return
	}
	started := &burst{first: now, last: now}
	q.bursts[key] = started
	q.checkBurstAt(now.Add(quiet), started, item{Key: key, quiet: quiet})
}

func (q *Queue) checkBurstAt(deadline time.Time, b *burst, it item) {
	b.timer = q.at(deadline, func() { q.add(it, rule.Routine, b.first) })
}

// extendBurst waits longer for the burst behind an item if it is still going on, and reports whether
// it is. The timer leaves this to the consumer, because a fake clock's timer cannot set another.
func (q *Queue) extendBurst(it item) (goesOn bool) {
	ongoing := q.bursts[it.Key]
	if ongoing == nil {
		return false
	}
	until := cluster.Earliest(ongoing.last.Add(it.quiet), ongoing.first.Add(longestBurst*it.quiet))
	if !until.After(q.clock.Now()) {
		delete(q.bursts, it.Key)
		return false
	}
	q.checkBurstAt(until, ongoing, it)
	return true
}

// Merging counts the keys that wait for a burst to end.
func (q *Queue) Merging() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.bursts)
}

// EndBursts queues the keys that wait for a burst to end, though no time has passed.
func (q *Queue) EndBursts() {
	q.mu.Lock()
	defer q.mu.Unlock()
	inFixedOrder := func(a, b rule.Key) int {
		return cmp.Or(cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Node, b.Node), cmp.Compare(a.Pod, b.Pod))
	}
	for _, key := range slices.SortedFunc(maps.Keys(q.bursts), inFixedOrder) {
		ended := q.bursts[key]
		ended.timer.Stop()
		delete(q.bursts, key)
		q.add(item{Key: key}, rule.Routine, ended.first)
	}
}
