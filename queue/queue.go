// Package queue carries keys from the watchers to the reactors: a client-go
// workqueue with an urgent lane, delays, and parking for blocked moves.
package queue

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Queue is safe for concurrent use, by one consumer.
type Queue struct {
	clock clock.WithDelayedExecution
	work  *workqueue.Typed[item]
	lanes lanes

	mu sync.Mutex
	// added is when each waiting key was first added.
	added   map[item]time.Time
	delayed map[rule.Key]*delay
	bursts  map[rule.Key]*burst
	lot     lot
	busy    bool
}

type item struct {
	rule.Key
	lane    rule.Lane
	resumed bool
	// quiet is set when a burst may have ended.
	quiet time.Duration
}

// Work is a key that is due.
type Work struct {
	rule.Key
	Lane rule.Lane
	// Added is when the key was queued.
	Added time.Time
	// Resumed is set for a key that comes from Resume.
	Resumed bool
	// Early is set for a merged key whose burst goes on. It is to be skipped.
	Early bool
}

type delay struct {
	until time.Time
	timer clock.Timer
}

// New returns an empty queue.
func New(clock clock.WithDelayedExecution) *Queue {
	q := &Queue{clock: clock, added: map[item]time.Time{}, delayed: map[rule.Key]*delay{}, bursts: map[rule.Key]*burst{}, lot: newLot()}
	q.work = workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[item]{Queue: &q.lanes})
	return q
}

// Add queues a key, unless it is already waiting in that lane.
func (q *Queue) Add(key rule.Key, lane rule.Lane) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(item{Key: key, lane: lane}, now)
}

// Resume puts work that was broken off at the head of its lane. An Add of the
// same key is not merged with it.
func (q *Queue) Resume(work Work) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(item{Key: work.Key, lane: work.Lane, resumed: true}, work.Added)
}

func (q *Queue) add(it item, now time.Time) {
	if _, waiting := q.added[it]; !waiting {
		q.added[it] = now
		q.work.Add(it)
	}
}

// AddAt queues a key at the given time, in place of any earlier AddAt for it.
// The zero time only cancels.
func (q *Queue) AddAt(key rule.Key, until time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addAt(key, until)
}

// AddBy is AddAt, unless the key is due earlier already.
func (q *Queue) AddBy(key rule.Key, until time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if old := q.delayed[key]; old == nil || until.Before(old.until) {
		q.addAt(key, until)
	}
}

func (q *Queue) addAt(key rule.Key, until time.Time) {
	if old := q.delayed[key]; old != nil {
		if old.until.Equal(until) {
			return
		}
		old.timer.Stop()
		delete(q.delayed, key)
	}
	if until.IsZero() {
		return
	}
	d := &delay{until: until}
	q.delayed[key] = d
	d.timer = q.at(until, func() {
		if q.delayed[key] == d {
			delete(q.delayed, key)
			q.add(item{Key: key, lane: rule.Urgent}, until)
		}
	})
}

// at calls fire, holding the lock, when the time comes.
func (q *Queue) at(t time.Time, fire func()) clock.Timer {
	return q.clock.AfterFunc(t.Sub(q.clock.Now()), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		fire()
	})
}

// Next waits for a key. One that is added again from then on comes round again.
// ok is false after ShutDown.
func (q *Queue) Next() (work Work, ok bool) {
	it, shutDown := q.work.Get()
	if shutDown {
		return Work{}, false
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	work = Work{Key: it.Key, Lane: it.lane, Added: q.added[it], Resumed: it.resumed, Early: q.lasts(it)}
	delete(q.added, it)
	q.work.Done(it)
	q.busy = true
	return work, true
}

// Done says that the key from Next has been handled.
func (q *Queue) Done() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.busy = false
}

// Idle reports whether no key is waiting or being handled.
func (q *Queue) Idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.added) == 0 && !q.busy
}

// Depth is the number of keys waiting in a lane.
func (q *Queue) Depth(lane rule.Lane) int { return int(q.lanes.depth[lane].Load()) }

// Timers counts those that are set.
func (q *Queue) Timers() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.delayed) + len(q.bursts) + len(q.lot.alarms)
}

// ShutDown releases Next and stops the timers.
func (q *Queue) ShutDown() {
	q.work.ShutDown()
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, d := range q.delayed {
		d.timer.Stop()
	}
	for _, b := range q.bursts {
		b.timer.Stop()
	}
	for _, a := range q.lot.alarms {
		a.timer.Stop()
	}
}

// lanes is the workqueue's storage: a FIFO for each lane, drained urgent first.
type lanes struct {
	items [2][]item
	// depth is read without the workqueue's lock.
	depth [2]atomic.Int64
}

func (l *lanes) Touch(item) {}

func (l *lanes) Push(it item) {
	position := len(l.items[it.lane])
	if it.resumed {
		position = 0
	}
	l.items[it.lane] = slices.Insert(l.items[it.lane], position, it)
	l.depth[it.lane].Add(1)
}

func (l *lanes) Len() int { return len(l.items[rule.Urgent]) + len(l.items[rule.Routine]) }

func (l *lanes) Pop() item {
	lane := rule.Urgent
	if len(l.items[lane]) == 0 {
		lane = rule.Routine
	}
	it := l.items[lane][0]
	l.items[lane][0] = item{}
	l.items[lane] = l.items[lane][1:]
	l.depth[lane].Add(-1)
	return it
}
