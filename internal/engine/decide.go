package engine

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/queue"
)

// rehearsalLife is how long a dry run pretends that a move happened. Then it
// goes back to the real cluster, and reports the move again if it is still due.
const rehearsalLife = 5 * time.Minute

// These stand in a key for the engine's own work, in place of a rule.
const (
	expiryTask = -1 - iota
	refineTask
	surgeTask
	evacuationTask
	steeringTask
	sweepTask
)

// begin starts acting, with one look at every node.
func (e *Engine) begin() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.acting {
		e.acting, e.began = true, e.clock.Now()
		e.adoptAll()
		for _, move := range e.moves.All() {
			e.pursueSurge(move)
			e.noteDrawnOn(move)
		}
		e.dispatch()
		e.scheduleExpiry()
	}
	e.sweep()
}

// decide handles one key.
func (e *Engine) decide(work queue.Work) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.dispatch()
	switch work.Rule {
	case expiryTask:
		e.moves.Expire()
		if e.shadow != nil {
			e.shadow.moves.Expire()
		}
		e.scheduleExpiry()
	case refineTask:
		e.refineNext()
	case surgeTask:
		e.decideSurge(work.Key)
	case evacuationTask:
		e.reviewEvacuation(work.Node)
	case steeringTask:
		e.decideSteering(work.Node)
	case sweepTask:
		e.sweepOn()
	default:
		if !work.Early && work.Rule >= e.firstRule {
			e.react(work)
		}
	}
}

// react asks a rule about a subject, for as long as there is time. A decision that
// is broken off starts again from the top, on the state as it then is, and
// passes over the pods that it has already parked.
func (e *Engine) react(work queue.Work) {
	checked, brokenOff := e.brokenOff[work.Key]
	delete(e.brokenOff, work.Key)
	if !work.Resumed {
		checked = sets.New[*cluster.Pod]()
	} else if !brokenOff {
		return // it has been decided afresh since
	}

	r := e.rules[work.Rule-e.firstRule]
	r.view.Now = e.clock.Now()
	var earlier, blocked []rule.Parked
	progressed := false
	for proposal := range r.React(&r.view, work.Subject) {
		if proposal.Revisit != nil {
			e.revisit(r, proposal.Revisit)
			continue
		}
		if proposal.Hold != nil {
			e.hold(r, *proposal.Hold)
			continue
		}
		if pod := proposal.Pod; pod != nil {
			if parked := e.queue.Find(work.Key, pod); parked != nil && checked.Has(pod) {
				proposal.Blocked, earlier = parked.Block, append(earlier, *parked)
				continue
			}
			if progressed && e.mustBreakOff(work) {
				e.report(e.queue.ParkMore(work.Key, blocked))
				e.brokenOff[work.Key] = checked
				e.queue.Resume(work)
				return
			}
			progressed = true
			checked.Insert(pod)
		}
		why := moves.Why{Strategy: r.strategy, Profile: r.profile, ProfileIndex: r.profileIndex, Cause: proposal.Cause, Since: work.Added}
		if proposal.Blocked = e.attempt(r, work.Key, proposal, why); proposal.Blocked != nil {
			blocked = append(blocked, r.parked(work.Key, proposal, why))
		}
	}
	e.report(e.queue.Park(work.Key, append(earlier, blocked...)))
	e.afterDeciding(r, work.Node)
}

func (e *Engine) revisit(r *activeRule, revisit *rule.Revisit) {
	switch key := (rule.Key{Rule: r.index, Subject: revisit.Subject}); {
	case !revisit.At.IsZero():
		e.queue.AddBy(key, revisit.At)
	case revisit.Merged:
		e.enqueue(r, revisit.Subject)
	case !revisit.UnlessParked || !e.queue.Holds(key):
		e.queue.Add(key, r.lane)
	}
}

// mustBreakOff reports whether to leave the rest of a decision for later. A
// watcher that waits for the lock may have something urgent.
func (e *Engine) mustBreakOff(work queue.Work) bool {
	return e.pendingRequests >= e.maxRequests || work.Lane == rule.Routine && e.waiting.Load() > 0
}

func (e *Engine) report(news []rule.Parked) {
	for _, parked := range news {
		e.reporter.Parked(parked)
	}
}

func (e *Engine) attempt(r *activeRule, key rule.Key, proposal *rule.Proposal, why moves.Why) *rule.Block {
	if proposal.Pod == nil {
		return proposal.Wait
	}
	if parked := e.queue.Find(key, proposal.Pod); parked != nil {
		why.Since = parked.Why.Since
	}
	e.judgeProposal(r, proposal)
	if proposal.Optional {
		proposal.Opposed = e.opposition(r, proposal)
	}
	move, block := r.guard.Admit(&r.view, r.evictor, proposal, why)
	switch {
	case block != nil:
		if block.Reason == rule.Unrecorded {
			signal(e.starved)
		}
		return block.Until(cluster.AnyPodChange, proposal.Pod.Key).UntilTime(proposal.Expires).Eventually(proposal.LapsesOn)
	case e.rehearses(r):
		if !move.Optional {
			r.guard.Refine(&r.view, move, false)
		}
		r.moves.Simulate(move, r.view.Now.Add(rehearsalLife))
		e.reporter.Evicted(move)
	default:
		e.noteDrawnOn(move)
		e.request(move, firstActions[move.Method])
	}
	return nil
}

func (r *activeRule) parked(key rule.Key, proposal *rule.Proposal, why moves.Why) rule.Parked {
	// A balancer picks among a node's pods, so it always looks at them all.
	if proposal.Pod != nil && r.point != policy.Balance {
		key.Pod = proposal.Pod.Key
	}
	parked := rule.Parked{Retry: key, Lane: r.lane, Quiet: r.quiet, InShadow: r.inShadow, Advice: proposal.Advice, Pod: proposal.Pod, Why: why, Block: proposal.Blocked}
	if parked.Pod != nil {
		parked.Rank = r.view.Order.Rank(parked.Pod)
	}
	return parked
}
