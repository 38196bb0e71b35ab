package engine

import (
	"fmt"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/rule"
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

// decide handles a key that was queued at the given time.
func (e *Engine) decide(key rule.Key, queued time.Time) {
	e.Update(func(state *cluster.State) {
		if key == expiryKey {
			state.Expire()
			e.queue.AddAt(expiryKey, state.NextDeadline())
			return
		}
		r := e.rules[key.Rule]
		r.view.Now = e.clock.Now()
		var blocked []rule.Parked
		for proposal := range r.React(&r.view, key.Subject) {
			why := cluster.Why{Strategy: r.strategy, Profile: r.profile, Cause: proposal.Cause, Since: queued}
			if block := e.attempt(r, key, &proposal, why); block != nil {
				blocked = append(blocked, r.parked(key, &proposal, why, block))
			}
		}
		for _, parked := range e.queue.Park(key, blocked) {
			e.reporter.Parked(parked)
		}
	})
}

func (e *Engine) attempt(r *activeRule, key rule.Key, proposal *rule.Proposal, why cluster.Why) *rule.Block {
	if proposal.Pod == nil {
		return proposal.Wait
	}
	move, block := e.guard.Admit(&r.view, r.evictor, proposal)
	if block != nil {
		return block
	}
	if since, ok := e.queue.ParkedSince(key, proposal.Pod); ok {
		why.Since = since
	}
	move.Why = why
	if e.dryRun {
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

func (r *activeRule) parked(key rule.Key, proposal *rule.Proposal, why cluster.Why, block *rule.Block) rule.Parked {
	block.UntilTime(proposal.Expires)
	if pod := proposal.Pod; pod != nil {
		block.Until(cluster.AnyPodChange, pod.Key)
		// A balancer picks among a node's pods, so it always looks at them all.
		if r.lane == rule.Urgent {
			key.Pod = pod.Key
		}
	}
	return rule.Parked{Retry: key, Lane: r.lane, Pod: proposal.Pod, Why: why, Block: block}
}

// finish records the reply to an eviction.
func (e *Engine) finish(sent *eviction, reply evict.Reply) {
	e.Update(func(state *cluster.State) {
		e.requests--
		if reply.Outcome == evict.Evicted {
			e.reporter.Evicted(sent.move)
			state.Confirm(sent.move)
			return
		}
		e.reporter.NotEvicted(sent.move, reply)
		refusal := guard.Refusal{Reason: reply.Reason, Message: reply.Message, RetryAfter: reply.RetryAfter}
		e.guard.Refuse(state, sent.move, sent.budgets, refusal, e.clock.Now())
	})
}
