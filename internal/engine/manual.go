package engine

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller"
	"github.com/reflex-descheduler/reflex/internal/controller/rules"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Manual drives an engine a step at a time on the caller's goroutine, in place of Run. The caller
// plays the API server, so every order of events can be tried and repeated. `reflex plan` and the
// tests use it.
type Manual struct {
	*Engine
	workers    [len(rule.Lanes)]*worker
	unanswered []controller.Call
}

// Manually makes the engine start acting.
func (e *Engine) Manually() *Manual {
	m := &Manual{Engine: e}
	for _, lane := range rule.Lanes {
		m.workers[lane] = &worker{engine: e, lane: lane, awaitTurn: func() bool { return true }}
	}
	e.env.Send = func(call controller.Call) { m.unanswered = append(m.unanswered, call) }
	m.Sweep()
	return m
}

// Sweep queues a look at everything, as on start.
func (m *Manual) Sweep() { m.do(m.controllers.start) }

// Step decides one key, and reports false if none was waiting.
func (m *Manual) Step() bool { return m.step(rules.AllAtOnce, nil) }

// StepBriefly is Step at the pace of Run, where a routine decision commits one plan at a time.
func (m *Manual) StepBriefly() bool { return m.step(rules.OnePlan, nil) }

// StepDuring is StepBriefly. If the key is a balancer's, it also calls change after the snapshot has been taken.
func (m *Manual) StepDuring(change func()) bool { return m.step(rules.OnePlan, change) }

func (m *Manual) step(routinePace rules.Pace, unlocked func()) bool {
	switch {
	case !m.env.Queue.IdleIn(rule.Urgent):
		return m.workers[rule.Urgent].step(rules.AllAtOnce, nil)
	case !m.env.Queue.IdleIn(rule.Routine):
		return m.workers[rule.Routine].step(routinePace, unlocked)
	}
	return false
}

// Ready reports whether Run would go on deciding, and not wait for replies.
func (m *Manual) Ready() bool { return !m.controllers.mover.Backlogged() }

// Requests returns those that await an Answer, oldest first.
func (m *Manual) Requests() []evict.Request {
	var requests []evict.Request
	for _, call := range m.unanswered {
		requests = append(requests, call.Request)
	}
	return requests
}

// Answer replies to one of Requests.
func (m *Manual) Answer(request evict.Request, reply evict.Reply) {
	i := slices.IndexFunc(m.unanswered, func(call controller.Call) bool { return call.Request == request })
	call := m.unanswered[i]
	m.unanswered = slices.Delete(m.unanswered, i, i+1)
	m.deliver(call, reply)
}

// Predict sets a required move's To to where the scheduler would put the replacement. The
// reservations controller would otherwise do that in its own time.
func (m *Manual) Predict(move *moves.Move) {
	if !move.Optional {
		m.do(func() { m.env.Live.Guard.Refine(m.env.Schedulers, move, guard.ToLikeliestNode) })
	}
}

// Opinions says what each rule makes of a pod, which must be on a node that exists.
func (m *Manual) Opinions(pod *cluster.Pod) (opinions []rules.Opinion) {
	m.do(func() { opinions = rules.Opinions(m.env.Rules, pod.Key) })
	return opinions
}

// Rules returns the policy's rules, for questions about the cluster as it is now.
func (m *Manual) Rules() (all []*controller.Rule) {
	m.do(func() { all = m.env.Rules })
	return all
}

// DryRunCluster returns the store that has the moves and taints of the dry runs, and the real taints too.
func (m *Manual) DryRunCluster() *cluster.Reader { return m.env.DryRunWorld().Store.Reader }

// Parked returns the blocked moves.
func (m *Manual) Parked() []rule.Parked { return m.env.Queue.Parked() }

// ScheduledRetries counts the keys that will be queued once some time has passed, with no further change.
func (m *Manual) ScheduledRetries() int { return m.env.Queue.Roused() + m.env.Queue.Merging() }

// AwaitsQuiet reports whether a balancer waits for a burst of changes to end.
func (m *Manual) AwaitsQuiet() bool { return m.env.Queue.Merging() > 0 }

// EndBursts has the balancers wait no longer, and leaves the clock alone so that no deadline passes.
func (m *Manual) EndBursts() { m.env.Queue.EndBursts() }
