package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Wake queues the moves that were waiting for the change, first victim first.
// The caller must hold the state still, as wakers read it.
func (q *Queue) Wake(change cluster.Change) {
	now := q.clock.Now()
	q.mu.Lock()
	defer q.mu.Unlock()

	var woken []*spot
	collect := func(candidates spots) {
		for s := range candidates {
			if s.InShadow == change.InShadow && s.wokenBy(change) && !q.onItsWay(s) {
				woken = append(woken, s)
			}
		}
	}
	collect(q.lot.byID[change.ID])
	for audience, candidates := range q.lot.byKinds {
		if change.Is(audience.kinds) && (audience.gate == nil || audience.gate.Passes(change)) {
			collect(candidates)
		}
	}
	slices.SortFunc(woken, firstVictimFirst)
	for _, s := range woken {
		if s.Quiet > 0 {
			q.merge(s.Retry, s.Quiet, now)
		} else {
			q.add(s.item(), now)
		}
	}
	for audience, candidates := range q.lot.lazy {
		if change.Is(audience.kinds) && change.InShadow == audience.inShadow {
			delete(q.lot.lazy, audience)
			q.rouse(candidates, now)
		}
	}
}

const (
	lazyPause = time.Second
	// lazySpacing bounds the work that lazy wake-ups cause, however many moves are
	// parked and however busy the cluster is.
	lazySpacing = 50 * time.Millisecond
)

func (q *Queue) rouse(candidates spots, now time.Time) {
	for _, s := range slices.SortedFunc(maps.Keys(candidates), firstVictimFirst) {
		s.rises = now.Add(lazyPause + time.Duration(q.lot.roused)*lazySpacing)
		q.lot.roused++
		q.alarmAt(s.rises).spots[s] = struct{}{}
	}
}

func firstVictimFirst(a, b *spot) int {
	return cmp.Or(a.Rank.Compare(b.Rank), cmp.Compare(a.ticket, b.ticket))
}

func (q *Queue) requeue(woken []*spot, now time.Time) {
	slices.SortFunc(woken, firstVictimFirst)
	for _, s := range woken {
		q.add(s.item(), now)
	}
}

func (q *Queue) onItsWay(s *spot) bool {
	_, queued := q.added[s.item()]
	return queued || q.bursts[s.Retry] != nil
}

func (s *spot) item() item { return item{Key: s.Retry, lane: s.Lane} }

func (s *spot) wokenBy(change cluster.Change) bool {
	for i := range s.Block.Wakers {
		if s.Block.Wakers[i].Matches(change) {
			return true
		}
	}
	return false
}

func (q *Queue) alarmAt(deadline time.Time) *alarm {
	instant := deadline.UnixNano()
	if a := q.lot.alarms[instant]; a != nil {
		return a
	}
	a := &alarm{spots: spots{}}
	q.lot.alarms[instant] = a
	a.timer = q.at(deadline, func() {
		if q.lot.alarms[instant] != a {
			return
		}
		delete(q.lot.alarms, instant)
		q.requeue(slices.Collect(maps.Keys(a.spots)), deadline)
	})
	return a
}

func (q *Queue) cancelAlarm(s *spot, at time.Time) {
	instant := at.UnixNano()
	if a := q.lot.alarms[instant]; a != nil {
		delete(a.spots, s)
		if len(a.spots) == 0 {
			a.timer.Stop()
			delete(q.lot.alarms, instant)
		}
	}
}

// Roused counts the parked moves that a lazy wake-up is on its way to.
func (q *Queue) Roused() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lot.roused
}
