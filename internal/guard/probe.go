package guard

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// probes are the checks that a move does not pass just by waiting its turn.
var probes = slices.Concat(permissions, []func(*review) *rule.Block{
	(*review).enoughNodes,
	(*review).inWindow,
	(*review).worthDisrupting,
	(*review).canSurge,
	(*review).replacementComes,
	(*review).notHeldBack,
	(*review).anyAllowed,
	(*review).placeable,
	(*review).notStuck,
	(*review).majorityReady,
	(*review).quorumKept,
	(*review).backedOff,
	(*review).budgetAllows,
	(*review).enoughAvailable,
	(*review).notBraked,
})

// Probe implements rule.Guard for one rule.
func (g *Guard) Probe(view *rule.View, evictor *policy.Evictor, proposal *rule.Proposal, strategy string) *rule.Block {
	r := g.newReview(view, evictor, proposal, &moves.Move{Victim: proposal.Pod, Why: moves.Why{Strategy: strategy}})
	return r.run(probes)
}

// Suits implements rule.Guard for one rule.
func (g *Guard) Suits(view *rule.View, evictor *policy.Evictor, proposal *rule.Proposal) func(*cluster.Node) bool {
	r := g.newReview(view, evictor, proposal, nil)
	return func(node *cluster.Node) bool { return r.unfit(node) == nil && r.unhelpful(node) == nil }
}

func (r *review) notHeldBack() *rule.Block {
	if block := r.heldBack(r.move.Why.Strategy); block != nil {
		return block
	}
	return r.heldBack("")
}

func (r *review) anyAllowed() *rule.Block {
	for _, l := range r.limits {
		if l.max == 0 {
			block := rule.Blocked(rule.Limit, "%s is 0", l.arg)
			block.Limit = l.label
			return block
		}
	}
	return nil
}

func (r *review) placeable() *rule.Block {
	if !r.move.ExpectsReplacement && r.Optional {
		return rule.Blocked(rule.Protected, "nothing would replace it")
	}
	if !r.move.ExpectsReplacement {
		return nil
	}
	if block := r.notPinned(); block != nil {
		return block
	}
	return r.fitKnown(ask(r.view, r.move))
}

func (r *review) notStuck() *rule.Block {
	if block := r.paced(); block != nil && block.Reason == rule.Stuck {
		return block
	}
	return nil
}

// notBraked passes over the slow start, which only makes a move wait its turn.
func (r *review) notBraked() *rule.Block {
	if block := r.replacementsStart(); block != nil && block.Reason == rule.ReplacementsStuck {
		return block
	}
	return nil
}
