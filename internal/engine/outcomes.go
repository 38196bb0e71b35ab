package engine

import (
	"fmt"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// follow takes each move to its outcome.
func (e *Engine) follow(change cluster.Change) {
	if change.Is(cluster.PodAdded | cluster.PodChanged) {
		e.adopt(e.state.Pod(change.ID))
	}
	move := change.Move
	if move == nil {
		return
	}
	e.pursueSurge(move)
	if !move.Unanswered() && !move.Rehearsed() {
		signal(e.unsaved)
	}
	if !move.Ours() && change.Is(cluster.MoveOverdue) {
		e.reporter.Progressed(move, change.Kind)
	}
	if !move.Ours() || move.Unanswered() || move.Rehearsed() || move.Ended() && move.Outcome == "" {
		return
	}
	switch change.Kind {
	case cluster.MoveAccepted, cluster.MovePlaced:
		e.judgeArrival(move)
	case cluster.MoveEvicted:
		if move.Method == cluster.Soft || move.Method == cluster.Background {
			e.reporter.Evicted(move)
		} else if move.Replaced && !move.Optional {
			e.refineLater(refinement{move: move})
		}
	case cluster.MoveEnded:
		e.judgeEnd(move)
	}
	e.reporter.Progressed(move, change.Kind)
}

// adopt makes a move of a pod that was asked to leave before this Reflex acted, or
// by someone else.
func (e *Engine) adopt(pod *cluster.Pod) {
	if pod == nil || !pod.Unclaimed() {
		return
	}
	move := e.state.Adopt(pod, policy.DefaultTimeout)
	release := pod.Release
	if release == nil {
		return
	}
	e.inherited.Insert(move)
	// The pod's owner can write the annotation too, so only the names in the policy are believed.
	why := cluster.Why{
		Strategy:     release.Strategy,
		Profile:      release.Profile,
		ProfileIndex: release.ProfileIndex,
		Cause:        "its surge was interrupted",
		Since:        move.Started,
	}
	ownSurge := release.Instance == "" || release.Instance == e.steering.owner
	if ownSurge && len(e.rulesFor(why)) > 0 {
		move.Why = why
	}
}

// rulesFor returns the reactors of the rule that asked for a move. A profile is found by its name, as
// a reload may reorder them, and by its position only where several have that name.
func (e *Engine) rulesFor(why cluster.Why) []*activeRule {
	var named, positioned []*activeRule
	for _, r := range e.rules {
		if r.inShadow || r.strategy != why.Strategy || r.profile != why.Profile {
			continue
		}
		named = append(named, r)
		if r.profileIndex == why.ProfileIndex {
			positioned = append(positioned, r)
		}
	}
	if len(positioned) > 0 {
		return positioned
	}
	return named
}

// judgeArrival only suspects a replacement that breaks the rule: the watch on nodes
// may be behind the scheduler's.
func (e *Engine) judgeArrival(move *cluster.Move) {
	pod := move.Arrived()
	if pod == nil {
		return
	}
	switch node := e.state.Node(pod.Node); {
	case !move.InPlace && pod.Node == move.From:
		e.bounce(move, "a replacement came back to node "+pod.Node)
	case move.ArrivedUnseen:
		// What is wrong with its node now may have come later.
	case move.Futile != nil && node != nil && move.Futile(node):
		e.bounce(move, "a replacement was no better off on node "+pod.Node)
	case !move.Optional:
		move.Suspect = move.InPlace || e.breaksRule(move, pod)
	}
}

func (e *Engine) judgeEnd(move *cluster.Move) {
	if pod := move.Arrived(); move.Outcome == cluster.Landed && move.Suspect && pod != nil && e.breaksRule(move, pod) {
		e.bounceSuspect(move)
	}
	switch {
	case move.Outcome == cluster.Landed:
		e.guard.Landed(move)
	case move.Outcome == cluster.Stuck:
		e.guard.Failed(e.state, move, move.Victim, "a move was given up after "+move.Timeout.String(), e.clock.Now())
	case move.Outcome == cluster.Withdrawn && move.Method != cluster.Surge:
		e.guard.Failed(e.state, move, move.Victim, "pod "+move.Victim.Name()+" was asked to leave, and stayed", e.clock.Now())
	}
}

// judgeProposal catches a suspect that its rule wants to move again before it is
// even Ready.
func (e *Engine) judgeProposal(r *activeRule, proposal *rule.Proposal) {
	workload := e.state.Workload(proposal.Pod)
	if workload == nil || proposal.Wait != nil || proposal.Optional {
		return
	}
	if move := workload.Answered(proposal.Pod); move != nil && move.Suspect && move.Arrived() != nil && move.Why.Strategy == r.strategy && move.Outcome == "" {
		e.bounceSuspect(move)
		e.reporter.Progressed(move, cluster.MovePlaced)
	}
}

func (e *Engine) breaksRule(move *cluster.Move, pod *cluster.Pod) bool {
	for _, r := range e.rulesFor(move.Why) {
		r.view.Now = e.clock.Now()
		for proposal := range r.React(&r.view, rule.Subject{Node: pod.Node, Pod: pod.Key}) {
			if proposal.Pod == pod && !proposal.Optional {
				return true
			}
		}
	}
	return false
}

func (e *Engine) bounceSuspect(move *cluster.Move) {
	e.bounce(move, fmt.Sprintf("a replacement broke the same rule on node %s", move.Arrived().Node))
}

func (e *Engine) bounce(move *cluster.Move, why string) {
	if move.Outcome == "" || move.Outcome == cluster.Landed {
		move.Outcome = cluster.Bounced
		e.guard.Failed(e.state, move, move.Arrived(), why, e.clock.Now())
	}
}
