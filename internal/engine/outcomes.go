package engine

import (
	"fmt"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// follow takes each move to its outcome.
func (e *Engine) follow(event moves.Event) {
	move := event.Move
	e.pursueSurge(move)
	if move.Phase() != moves.Requested && move.Phase() != moves.DryRun {
		signal(e.unsaved)
	}
	if !move.Ours() && event.Kind == moves.BecameOverdue {
		e.reporter.Progressed(move, event.Kind)
	}
	if !move.Ours() || move.Phase() == moves.Requested || move.Phase() == moves.DryRun || move.Phase() == moves.Done && move.Outcome == moves.Undecided {
		return
	}
	switch event.Kind {
	case moves.Accepted, moves.ReplacementBound:
		e.judgeArrival(move)
	case moves.VictimEvicted:
		if move.Method == moves.Soft || move.Method == moves.Background {
			e.reporter.Evicted(move)
		} else if move.ExpectsReplacement && !move.Optional {
			e.refineLater(refinement{move: move})
		}
	case moves.Ended:
		e.judgeEnd(move)
	}
	e.reporter.Progressed(move, event.Kind)
}

// adopt makes a move of a pod that was asked to leave before this Reflex acted, or
// by someone else.
func (e *Engine) adopt(pod *cluster.Pod) {
	if pod == nil {
		return
	}
	move := e.moves.Recovery().Adopt(pod, policy.DefaultTimeout)
	release := pod.Release
	if move == nil || release == nil {
		return
	}
	// The pod's owner can write the annotation too, so only the names in the policy are believed.
	why := moves.Why{
		Strategy:     release.Strategy,
		Profile:      release.Profile,
		ProfileIndex: release.ProfileIndex,
		Cause:        "its surge was interrupted",
		Since:        move.Started,
	}
	ownSurge := release.Instance == "" || release.Instance == e.steering.owner
	if ownSurge && len(e.rulesFor(why)) > 0 {
		move.Origin, move.Why = moves.Recovered, why
	}
}

// rulesFor returns the reactors of the rule that asked for a move. A profile is found by its name, as
// a reload may reorder them, and by its position only where several have that name.
func (e *Engine) rulesFor(why moves.Why) []*activeRule {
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
func (e *Engine) judgeArrival(move *moves.Move) {
	pod := move.Arrived()
	if pod == nil {
		return
	}
	switch node := e.state.Node(pod.Node); {
	case !move.InPlace && pod.Node == move.From:
		e.bounce(move, "a replacement came back to node "+pod.Node)
	case move.ArrivedUnseen:
		// What is wrong with its node now may have come later.
	case move.Ineffective != nil && node != nil && move.Ineffective(node):
		e.bounce(move, "a replacement was no better off on node "+pod.Node)
	case !move.Optional:
		move.Suspect = move.InPlace || e.breaksRule(move, pod)
	}
}

func (e *Engine) judgeEnd(move *moves.Move) {
	if pod := move.Arrived(); move.Outcome == moves.Landed && move.Suspect && pod != nil && e.breaksRule(move, pod) {
		e.bounceSuspect(move)
	}
	switch {
	case move.Outcome == moves.Landed:
		e.guard.Landed(move)
	case move.Outcome == moves.Stuck:
		e.guard.Failed(e.state, move, move.Victim, "a move was given up after "+move.Timeout.String(), e.clock.Now())
	case move.Outcome == moves.Withdrawn && move.Method != moves.Surge:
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
	if move := e.moves.ReplacedBy(proposal.Pod); move != nil && move.Suspect && move.Arrived() != nil && move.Why.Strategy == r.strategy && move.Outcome == moves.Undecided {
		e.bounceSuspect(move)
		e.reporter.Progressed(move, moves.ReplacementBound)
	}
}

func (e *Engine) breaksRule(move *moves.Move, pod *cluster.Pod) bool {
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

func (e *Engine) bounceSuspect(move *moves.Move) {
	e.bounce(move, fmt.Sprintf("a replacement broke the same rule on node %s", move.Arrived().Node))
}

func (e *Engine) bounce(move *moves.Move, why string) {
	if move.Outcome == moves.Undecided || move.Outcome == moves.Landed {
		move.Outcome = moves.Bounced
		e.guard.Failed(e.state, move, move.Arrived(), why, e.clock.Now())
	}
}
