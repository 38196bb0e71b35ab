package engine

import (
	"slices"
	"sync"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// ruleGuard is the rule.Guard of one rule.
type ruleGuard struct {
	e *Engine
	r *activeRule
}

func (g ruleGuard) Hurried() bool { return g.e.waiting.Load() > 0 }

func (g ruleGuard) Probe(proposal *rule.Proposal) *rule.Block {
	return g.e.guard.Probe(&g.r.view, g.r.evictor, proposal, g.r.strategy)
}

func (g ruleGuard) Suits(proposal *rule.Proposal) func(*cluster.Node) bool {
	proposal.Opposed = g.e.opposition(g.r, proposal)
	return g.e.guard.Suits(&g.r.view, g.r.evictor, proposal)
}

// opposition returns the test for a node to which another rule does not want the pod
// moved. It asks them only when it is first used.
func (e *Engine) opposition(r *activeRule, move *rule.Proposal) func(*cluster.Node) bool {
	objectors := slices.DeleteFunc(slices.Clone(e.rules), func(other *activeRule) bool {
		_, objects := other.Reactor.(rule.Objector)
		return other == r || !objects
	})
	if len(objectors) == 0 {
		return nil
	}
	tests := sync.OnceValue(func() (tests []func(*cluster.Node) bool) {
		for _, other := range objectors {
			other.view.Now = r.view.Now
			if test := other.Reactor.(rule.Objector).Objects(&other.view, move); test != nil {
				tests = append(tests, test)
			}
		}
		return tests
	})
	return func(node *cluster.Node) bool {
		return e.state.Node(move.Pod.Node) != nil && slices.ContainsFunc(tests(), func(objects func(*cluster.Node) bool) bool { return objects(node) })
	}
}
