package engine

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/queue"
)

// rehearsalLife is how long a dry run pretends that a move happened. Then it
// goes back to the real cluster, and reports the move again if it is still due.
const rehearsalLife = 5 * time.Minute

// expiryKey is queued when a move's deadline passes.
var expiryKey = rule.Key{Rule: -1}

// eviction is a move on its way to the API server.
type eviction struct {
	move    *cluster.Move
	request evict.Request
	// budgets are the versions of the pod's PDBs that the decision rested on.
	budgets []*cluster.Budget
}

// begin starts acting, with one look at every node.
func (e *Engine) begin() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.acting = true
	for _, lane := range []rule.Lane{rule.Urgent, rule.Routine} {
		for _, r := range e.rules {
			if r.lane != lane {
				continue
			}
			for _, node := range e.state.Nodes() {
				e.queue.Add(rule.Key{Rule: r.index, Subject: rule.Subject{Node: node.Name}}, rule.Routine)
			}
		}
	}
}

// decide handles one key, or as much of it as there is time for. A decision that
// is broken off starts again from the top, on the state as it then is, and
// passes over the pods that it has already parked.
func (e *Engine) decide(work queue.Work) {
	e.mu.Lock()
	defer e.mu.Unlock()
	defer e.dispatch()
	switch work.Key {
	case expiryKey:
		e.state.Expire()
		e.queue.AddAt(expiryKey, e.state.NextDeadline())
		return
	case refineKey:
		e.refineNext()
		return
	}
	checked, brokenOff := e.brokenOff[work.Key]
	delete(e.brokenOff, work.Key)
	if !work.Resumed {
		checked = sets.New[*cluster.Pod]()
	} else if !brokenOff {
		return // it has been decided afresh since
	}

	r := e.rules[work.Rule]
	r.view.Now = e.clock.Now()
	var earlier, blocked []rule.Parked
	progressed := false
	for proposal := range r.React(&r.view, work.Subject) {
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
		why := cluster.Why{Strategy: r.strategy, Profile: r.profile, Cause: proposal.Cause, Since: work.Added}
		if proposal.Blocked = e.attempt(r, work.Key, proposal, why); proposal.Blocked != nil {
			blocked = append(blocked, r.parked(work.Key, proposal, why))
		}
	}
	e.report(e.queue.Park(work.Key, append(earlier, blocked...)))
}

// mustBreakOff reports whether to leave the rest of a decision for later. A
// watcher that waits for the lock may have something urgent.
func (e *Engine) mustBreakOff(work queue.Work) bool {
	return e.requests >= e.maxRequests || work.Lane == rule.Routine && e.waiting.Load() > 0
}

func (e *Engine) report(news []rule.Parked) {
	for _, parked := range news {
		e.reporter.Parked(parked)
	}
}

func (e *Engine) attempt(r *activeRule, key rule.Key, proposal *rule.Proposal, why cluster.Why) *rule.Block {
	if proposal.Pod == nil {
		return proposal.Wait
	}
	move, block := e.guard.Admit(&r.view, r.evictor, proposal)
	if block != nil {
		return block.Until(cluster.AnyPodChange, proposal.Pod.Key).UntilTime(proposal.Expires).Eventually(proposal.LapsesOn)
	}
	if parked := e.queue.Find(key, proposal.Pod); parked != nil {
		why.Since = parked.Why.Since
	}
	move.Why = why
	if e.dryRun {
		if !move.Optional {
			guard.Refine(&r.view, move)
		}
		e.state.Rehearse(move, r.view.Now.Add(rehearsalLife))
		e.reporter.Evicted(move)
		return nil
	}
	e.noteDrawnOn(move)
	pod := move.Victim
	e.requests++
	e.send(&eviction{
		move:    move,
		budgets: e.state.Budgets(pod),
		request: evict.Request{
			Namespace: pod.Namespace, Name: pod.Name(), UID: pod.UID,
			Reason: fmt.Sprintf("triggered by %s/%s: %s", why.Profile, why.Strategy, why.Cause),
		},
	})
	return nil
}

func (r *activeRule) parked(key rule.Key, proposal *rule.Proposal, why cluster.Why) rule.Parked {
	// A balancer picks among a node's pods, so it always looks at them all.
	if proposal.Pod != nil && r.point != policy.Balance {
		key.Pod = proposal.Pod.Key
	}
	return rule.Parked{Retry: key, Lane: r.lane, Pod: proposal.Pod, Why: why, Block: proposal.Blocked}
}

// finish records the reply to an eviction.
func (e *Engine) finish(sent *eviction, reply evict.Reply) {
	e.Update(func(state *cluster.State) {
		e.requests--
		if reply.Outcome == evict.Evicted {
			e.reporter.Evicted(sent.move)
			state.Confirm(sent.move)
			if sent.move.Replaced && !sent.move.Optional {
				e.refineLater(sent.move)
			}
			return
		}
		e.reporter.NotEvicted(sent.move, reply)
		refusal := guard.Refusal{Reason: reply.Reason, Message: reply.Message, RetryAfter: reply.RetryAfter}
		e.guard.Refuse(state, sent.move, sent.budgets, refusal, e.clock.Now())
	})
}
