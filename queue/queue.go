// Package queue carries keys from the watchers to the controllers. Each lane is a client-go workqueue.
// The package adds delays that can be cancelled, the merging of bursts, and parking for blocked moves.
package queue

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Queue is safe for concurrent use, with at most one consumer for each lane.
type Queue struct {
	clock clock.WithDelayedExecution

	mu sync.Mutex
	// available is signalled when a key is added, and at the shutdown.
	available *sync.Cond
	lanes     [len(rule.Lanes)]lane
	delays    map[rule.Key]*delay
	bursts    map[rule.Key]*burst
	parked    parkedIndex
}

type lane struct {
	workqueue *workqueue.Typed[item]
	// firstAdded has the time of each item that waits. The reaction time is measured from it.
	firstAdded map[item]time.Time
	// processing is the item that the consumer has taken, or nil.
	processing *item
}

type item struct {
	rule.Key
	// quiet is set on the item that a burst's timer adds, to check whether that burst has ended.
	quiet time.Duration
}

// Work is a key that is due.
type Work struct {
	rule.Key
	Lane rule.Lane
	// Added is when the key was queued.
	Added time.Time
	// Resumed is never set.
	//
	// Deprecated: decisions are no longer broken off.
	Resumed bool
	// Early is set for a merged key whose burst goes on. The consumer is to skip it.
	Early bool
}

// New returns an empty queue that has no metrics.
func New(clock clock.WithDelayedExecution) *Queue { return NewWithMetrics(clock, nil) }

// NewWithMetrics returns an empty queue whose workqueues report to the provider, under the names of their lanes.
func NewWithMetrics(clock clock.WithDelayedExecution, provider workqueue.MetricsProvider) *Queue {
	q := &Queue{
		clock:  clock,
		delays: map[rule.Key]*delay{},
		bursts: map[rule.Key]*burst{},
		parked: newParkedIndex(),
	}
	q.available = sync.NewCond(&q.mu)
	for _, name := range rule.Lanes {
		var config workqueue.TypedQueueConfig[item]
		if provider != nil {
			config.Name = name.String()
			config.MetricsProvider = provider
		}
		q.lanes[name] = lane{workqueue: workqueue.NewTypedWithConfig(config), firstAdded: map[item]time.Time{}}
	}
	return q
}

// Add queues a key, unless it is already waiting in that lane.
func (q *Queue) Add(key rule.Key, lane rule.Lane) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(item{Key: key}, lane, now)
}

func (q *Queue) add(it item, name rule.Lane, now time.Time) {
	lane := &q.lanes[name]
	if _, waiting := lane.firstAdded[it]; !waiting {
		lane.firstAdded[it] = now
	}
	lane.workqueue.Add(it)
	q.available.Broadcast()
}

// NextIn waits for a key of one lane. The caller must call DoneIn after the work. A key that is added
// again in the meantime comes round again after that. ok is false after ShutDown.
func (q *Queue) NextIn(lane rule.Lane) (work Work, ok bool) { return q.next(lane) }

// next takes a key from the first of the lanes that has one.
func (q *Queue) next(lanes ...rule.Lane) (work Work, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for !q.lanes[rule.Urgent].workqueue.ShuttingDown() {
		for _, name := range lanes {
			if q.lanes[name].workqueue.Len() > 0 {
				return q.take(name), true
			}
		}
		q.available.Wait()
	}
	return Work{}, false
}

// take gets the item under q.mu, so that no Add can come between the Get and the bookkeeping.
func (q *Queue) take(name rule.Lane) Work {
	lane := &q.lanes[name]
	it, _ := lane.workqueue.Get()
	work := Work{Key: it.Key, Lane: name, Added: lane.firstAdded[it]}
	delete(lane.firstAdded, it)
	lane.processing = &it
	q.parked.listenAgain(it.Key)
	if it.quiet > 0 {
		work.Early = q.extendBurst(it)
	}
	return work
}

// DoneIn says that the key from NextIn has been handled.
func (q *Queue) DoneIn(name rule.Lane) {
	q.mu.Lock()
	defer q.mu.Unlock()
	lane := &q.lanes[name]
	if lane.processing != nil {
		lane.workqueue.Done(*lane.processing)
		lane.processing = nil
	}
}

// IdleIn reports whether no key of the lane is waiting or being handled.
func (q *Queue) IdleIn(name rule.Lane) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	lane := &q.lanes[name]
	return len(lane.firstAdded) == 0 && lane.processing == nil
}

// Idle reports whether no key is waiting or being handled.
func (q *Queue) Idle() bool { return q.IdleIn(rule.Urgent) && q.IdleIn(rule.Routine) }

// Depth is the number of keys waiting in a lane.
func (q *Queue) Depth(lane rule.Lane) int { return q.lanes[lane].workqueue.Len() }

// Timers counts the timers that are set.
func (q *Queue) Timers() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.delays) + len(q.bursts) + len(q.parked.alarms)
}

// ShutDown releases the consumers and stops the timers.
func (q *Queue) ShutDown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, name := range rule.Lanes {
		q.lanes[name].workqueue.ShutDown()
	}
	q.available.Broadcast()
	for _, delay := range q.delays {
		delay.timer.Stop()
	}
	for _, burst := range q.bursts {
		burst.timer.Stop()
	}
	for _, alarm := range q.parked.alarms {
		alarm.timer.Stop()
	}
}

// Next waits for a key of either lane, the urgent one first.
//
// Deprecated: each lane has a consumer of its own, which uses NextIn.
func (q *Queue) Next() (work Work, ok bool) { return q.next(rule.Lanes[:]...) }

// Done says that the key from Next has been handled.
//
// Deprecated: use DoneIn.
func (q *Queue) Done() {
	for _, lane := range rule.Lanes {
		q.DoneIn(lane)
	}
}

// Resume queues the key of some work again, with the time at which it was first added.
//
// Deprecated: decisions are no longer broken off. Use Add.
func (q *Queue) Resume(work Work) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.add(item{Key: work.Key}, work.Lane, work.Added)
}
