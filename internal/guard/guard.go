// Package guard allows a proposed move, or blocks it with a reason and with
// what would lift the block.
package guard

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Guard holds what the checks remember between moves. Like the state, it is
// used by one goroutine at a time.
type Guard struct {
	// self is the key of Reflex's own pod.
	self     string
	limits   ledger
	refusals map[string]*refusal
}

// New returns a guard whose limits count within the given sliding window.
func New(limits policy.Limits, window time.Duration, self string) *Guard {
	return &Guard{self: self, limits: newLedger(limits, window), refusals: map[string]*refusal{}}
}

// review is one proposal on its way through the checks.
type review struct {
	*Guard
	*rule.Proposal
	view    *rule.View
	evictor *policy.Evictor
	node    *cluster.Node
	// workload is nil for a bare pod.
	workload *cluster.Workload
	owners   []cluster.Ancestor
	// move is filled in as the checks pass.
	move *cluster.Move
}

// checks run from the lasting reasons to the passing ones, so that a block
// names what really stands in the way. Placement is last because it costs most.
var checks = []func(*review) *rule.Block{
	(*review).neverMoved,
	(*review).ownersKnown,
	(*review).consent,
	(*review).protections,
	(*review).namespaceSelected,
	(*review).reactorReady,
	(*review).enoughNodes,
	(*review).worthDisrupting,
	(*review).majorityReady,
	(*review).backedOff,
	(*review).disruptionBudget,
	(*review).paced,
	(*review).withinLimits,
	(*review).destination,
}

// Admit checks a proposal. If it passes, the move is assumed into the state and
// charged to the limits in the same step, so the next proposal cannot count on
// the same room or budget.
func (g *Guard) Admit(view *rule.View, evictor *policy.Evictor, proposal *rule.Proposal) (*cluster.Move, *rule.Block) {
	pod := proposal.Pod
	r := review{
		Guard: g, Proposal: proposal, view: view, evictor: evictor,
		node: view.Node(pod.Node), workload: view.Workload(pod), owners: view.Ancestors(pod),
		move: &cluster.Move{Victim: pod, Shift: proposal.Shift, Optional: proposal.Optional},
	}
	r.move.Replaced = r.replacementDue()
	for _, check := range checks {
		if block := check(&r); block != nil {
			return nil, block
		}
	}
	view.Assume(r.move)
	g.limits.spend(r.move, view.Now)
	return r.move, nil
}

// Observe lets the guard forget the pods that are gone.
func (g *Guard) Observe(change cluster.Change) {
	if change.Is(cluster.PodRemoved) {
		delete(g.refusals, change.ID)
	}
}

func (r *review) reactorReady() *rule.Block { return r.Wait }

// enoughNodes keeps the community descheduler's rule that a cluster of one node
// is left alone.
func (r *review) enoughNodes() *rule.Block {
	if r.view.HasNodes(2) {
		return nil
	}
	return rule.Blocked(rule.TooFewNodes, "fewer than 2 of the policy's nodes are Ready").UntilAny(cluster.NodeScopeChanged, nil)
}

// synced blocks while the first list of a kind is under way.
func (r *review) synced(kind cluster.Kind) *rule.Block {
	if r.view.Source(kind) != cluster.Syncing {
		return nil
	}
	return rule.Blocked(rule.Syncing, "%s objects are still being listed", kind.Kind).Until(cluster.SourceChanged, kind.String())
}
