package queue

import (
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

// longestBurst is how many quiet periods a key waits at most.
const longestBurst = 5

// burst is a run of changes that concern one key.
type burst struct {
	first, last time.Time
	timer       clock.Timer
}

// Merge queues a key in the routine lane once it has not been merged for a quiet
// period, or has waited for several.
func (q *Queue) Merge(key rule.Key, quiet time.Duration) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.merge(key, quiet, now)
}

func (q *Queue) merge(key rule.Key, quiet time.Duration, now time.Time) {
	if quiet == 0 {
		q.add(item{Key: key, lane: rule.Routine}, now)
		return
	}
	if b := q.bursts[key]; b != nil {
		b.last = now
		return
	}
	b := &burst{first: now, last: now}
	q.bursts[key] = b
	b.timer = q.at(now.Add(quiet), func() { q.add(item{Key: key, lane: rule.Routine, quiet: quiet}, b.first) })
}

// lasts reports whether the burst behind an item is still going on, and if so waits
// for it again. Timers leave this to the consumer, as they must not set timers.
func (q *Queue) lasts(it item) bool {
	b := q.bursts[it.Key]
	if it.quiet == 0 || b == nil {
		return false
	}
	until := b.last.Add(it.quiet)
	if limit := b.first.Add(longestBurst * it.quiet); limit.Before(until) {
		until = limit
	}
	if !until.After(q.clock.Now()) {
		delete(q.bursts, it.Key)
		return false
	}
	b.timer = q.at(until, func() { q.add(it, b.first) })
	return true
}

// Merging counts the keys that wait for a burst to end.
func (q *Queue) Merging() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.bursts)
}
