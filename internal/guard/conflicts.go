package guard

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// veto is another rule's test for a node to which it does not want the pod moved.
type veto struct {
	rule    string
	rejects func(*cluster.Node) bool
	// reason is made on first use.
	reason *placement.FilterReason
}

// conflictTest is what every destination of an optional move has to pass: the move must not worsen what
// any pod asks for, and no other rule may want to undo it. Most steps are blocked before they get this
// far, so the pods are counted and the other rules are asked only on first use.
type conflictTest struct {
	review   *review
	setbacks *placement.Setbacks
	vetoes   []veto
}

// on says why the pod should not go to the node, or returns nil. A required move has a nil test, which
// passes every node.
//
// A blocked move keeps its test, to decide when to wake up. A test that has gone out of date passes
// every node too, so that the move is woken and decided afresh.
func (t *conflictTest) on(node *cluster.Node) *placement.FilterReason {
	if t == nil {
		return nil
	}
	r := t.review
	if t.setbacks == nil {
		if r.view.Node(r.Pod.Node) == nil {
			return nil
		}
		t.setbacks = r.view.Schedulers.Setbacks(r.view.Reader, r.Pod, r.evictor.MinNodesPerWorkload)
		t.vetoes = otherRulesVetoes(r)
	}
	if !t.setbacks.Current() {
		return nil
	}

	if reason := t.setback(node); reason != nil {
		return reason
	}
	for i := range t.vetoes {
		if t.vetoes[i].rejects(node) {
			return t.vetoes[i].why()
		}
	}
	return nil
}

func (v *veto) why() *placement.FilterReason {
	if v.reason == nil {
		text := "would set another rule back (" + v.rule + ")"
		v.reason = &placement.FilterReason{One: text, Many: text}
	}
	return v.reason
}

// setback says which constraint or preference a move to the node would worsen, or returns nil. A move
// that repairs a hard spread constraint may worsen preferences. No optional move may undo such a
// repair, so the cluster still comes to rest.
func (t *conflictTest) setback(node *cluster.Node) *placement.FilterReason {
	if t.review.Purpose == rule.FixConstraint && t.setbacks.RepairsHardSpread(node) {
		return t.setbacks.Hard(node)
	}
	return t.setbacks.Any(node)
}

// otherRulesVetoes returns the other rules' tests for a node to which they do not want the pod moved.
func otherRulesVetoes(r *review) []veto {
	var vetoes []veto
	for _, other := range r.checker.rules {
		if other.ID == r.view.ID || other.VetoDestination == nil {
			continue
		}
		view := *r.view
		view.Settings = &other.Settings
		if rejects := other.VetoDestination(&view, r.Step); rejects != nil {
			vetoes = append(vetoes, veto{rule: other.Strategy, rejects: rejects})
		}
	}
	return vetoes
}
