package queue

import (
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	// lazyPause is the least time between a change in Block.Lazily and the retry that it causes.
	lazyPause = time.Second
	// lazySpacing is the time between two such retries. It bounds the work that they cause, however
	// many moves are parked and however busy the cluster is.
	lazySpacing = 50 * time.Millisecond
)

// Wake queues the moves that were waiting for the change, first victim first. The caller must hold
// the engine's lock, because hints read the store.
func (q *Queue) Wake(change cluster.Change) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()

	var woken []*entry
	for e := range q.parked.waitingFor(change) {
		if e.InShadow == change.InShadow && !e.isAwake && e.Block.WakesOn(change) {
			woken = append(woken, e)
		}
	}
	for _, e := range woken {
		q.parked.markAwake(e)
	}
	woken = slices.DeleteFunc(woken, q.isQueued)
	slices.SortFunc(woken, firstVictimFirst)
	for _, e := range woken {
		if e.Quiet > 0 {
			q.merge(e.Retry, e.Quiet, now)
		} else {
			q.add(item{Key: e.Retry}, e.Lane, now)
		}
	}

	var roused []*entry
	for key, entries := range q.parked.lazy {
		if change.Is(key.kinds) && change.InShadow == key.inShadow {
			delete(q.parked.lazy, key)
			roused = slices.AppendSeq(roused, maps.Keys(entries))
		}
	}
	q.scheduleRetries(roused, now)
}

// isQueued reports whether the entry's key is in its lane, or waits for a burst to end.
func (q *Queue) isQueued(e *entry) bool {
	_, inLane := q.lanes[e.Lane].firstAdded[item{Key: e.Retry}]
	return inLane || q.bursts[e.Retry] != nil
}

func (q *Queue) scheduleRetries(entries []*entry, now time.Time) {
	slices.SortFunc(entries, firstVictimFirst)
	for _, e := range entries {
		e.retryAt = now.Add(lazyPause + time.Duration(q.parked.scheduledRetries)*lazySpacing)
		q.parked.scheduledRetries++
		q.wakeAt(e.retryAt, e)
	}
}

func (q *Queue) wakeAt(deadline time.Time, e *entry) {
	instant := deadline.UnixNano()
	if shared := q.parked.alarms[instant]; shared != nil {
		shared.entries.Insert(e)
		return
	}
	added := &alarm{entries: sets.New(e)}
	q.parked.alarms[instant] = added
	added.timer = q.at(deadline, func() {
		if q.parked.alarms[instant] != added {
			return // the alarm was cancelled as it fired
		}
		delete(q.parked.alarms, instant)
		for _, due := range slices.SortedFunc(maps.Keys(added.entries), firstVictimFirst) {
			q.add(item{Key: due.Retry}, due.Lane, deadline)
		}
	})
}

// Roused counts the parked moves for which a lazy change has scheduled a retry.
func (q *Queue) Roused() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.parked.scheduledRetries
}
