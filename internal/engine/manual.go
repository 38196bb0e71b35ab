package engine

import (
	"context"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Manual drives an engine a step at a time on the caller's goroutine, in place
// of Run. The caller plays the API server, so every order of events can be
// tried and repeated.
type Manual struct {
	*Engine
	unanswered []*call
}

// Manually makes the engine start acting.
func (e *Engine) Manually() *Manual {
	m := &Manual{Engine: e}
	e.send = func(sent *call) { m.unanswered = append(m.unanswered, sent) }
	m.Sweep()
	return m
}

// Sweep queues a look at everything, as on start.
func (m *Manual) Sweep() { m.begin() }

// Step decides one key, and reports false if none was waiting.
func (m *Manual) Step() bool { return !m.queue.Idle() && m.next(context.Background()) }

// Ready reports whether Run would go on deciding, and not wait for replies.
func (m *Manual) Ready() bool { return !m.backlogged() }

// StepBriefly is Step while a watcher waits for the lock.
func (m *Manual) StepBriefly() bool {
	m.waiting.Add(1)
	defer m.waiting.Add(-1)
	return m.Step()
}

// Requests returns the evictions that await an Answer, oldest first.
func (m *Manual) Requests() []evict.Request {
	var requests []evict.Request
	for _, sent := range m.unanswered {
		requests = append(requests, sent.request)
	}
	return requests
}

// Answer replies to one of Requests.
func (m *Manual) Answer(request evict.Request, reply evict.Reply) {
	i := slices.IndexFunc(m.unanswered, func(sent *call) bool { return sent.request == request })
	sent := m.unanswered[i]
	m.unanswered = slices.Delete(m.unanswered, i, i+1)
	m.finish(sent, reply)
}

// Predict has a move's To be where the scheduler would put the replacement, which a required
// move otherwise finds out in its own time.
func (m *Manual) Predict(move *moves.Move) {
	if !move.Optional {
		m.Update(func(*cluster.State) { m.guard.Refine(m.view(), move, false) })
	}
}

// DryRunState returns the state that has the moves and taints of the dry runs, and the real taints too.
func (m *Manual) DryRunState() *cluster.State { return m.dryRunState() }

// Parked returns the blocked moves.
func (m *Manual) Parked() []rule.Parked { return m.queue.Parked() }

// Roused counts the keys that are on their way to the queue, lazily or merged.
func (m *Manual) Roused() int { return m.queue.Roused() + m.queue.Merging() }
