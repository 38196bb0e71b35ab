package engine

import (
	"slices"
	"sync"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// ruleGuard is the rule.Guard of one rule.
type ruleGuard struct {
	e *Engine
	r *activeRule
}

func (g ruleGuard) Hurried() bool { return g.e.waiting.Load() > 0 }

func (g ruleGuard) Probe(proposal *rule.Proposal) *rule.Block {
	return g.r.guard.Probe(&g.r.view, g.r.evictor, proposal, g.r.strategy)
}

func (g ruleGuard) Suits(proposal *rule.Proposal) func(*cluster.Node) bool {
	proposal.Opposed = g.e.opposition(g.r, proposal)
	return g.r.guard.Suits(&g.r.view, g.r.evictor, proposal)
}

var setsRuleBack = &placement.Objection{One: "would set another rule back", Many: "would set another rule back"}

// opposition returns the test that every destination of an optional move has to pass. It
// counts pods and asks the other rules only when it is first used.
func (e *Engine) opposition(r *activeRule, move *rule.Proposal) func(*cluster.Node) *placement.Objection {
	setbacks := sync.OnceValue(func() *placement.Setbacks {
		return r.view.Schedulers.Setbacks(r.view.State, move.Pod, r.view.Node(move.Pod.Node), r.evictor.MinNodesPerWorkload)
	})
	vetoes := sync.OnceValue(func() []func(*cluster.Node) bool { return e.vetoes(r, move) })
	return func(to *cluster.Node) *placement.Objection {
		// A parked move keeps this test. Once that is out of date it lets the move be decided afresh.
		if r.view.Node(move.Pod.Node) == nil || !setbacks().Current() {
			return nil
		}
		if objection := setback(setbacks(), move, to); objection != nil {
			return objection
		}
		if slices.ContainsFunc(vetoes(), func(objects func(*cluster.Node) bool) bool { return objects(to) }) {
			return setsRuleBack
		}
		return nil
	}
}

// setback lets only the repair of a hard spread constraint cost anything, and then only
// preferences. No optional move may undo such a repair, so the cluster still comes to rest.
func setback(setbacks *placement.Setbacks, move *rule.Proposal, to *cluster.Node) *placement.Objection {
	if move.Mends && setbacks.RepairsHardSpread(to) {
		return setbacks.Hard(to)
	}
	return setbacks.Any(to)
}

// vetoes returns the other rules' tests for a node to which they do not want the pod moved.
func (e *Engine) vetoes(r *activeRule, move *rule.Proposal) (tests []func(*cluster.Node) bool) {
	for _, other := range e.rules {
		objector, objects := other.Reactor.(rule.Objector)
		if other == r || other.inShadow != r.inShadow || !objects {
			continue
		}
		other.view.Now = r.view.Now
		if test := objector.Objects(&other.view, move); test != nil {
			tests = append(tests, test)
		}
	}
	return tests
}
