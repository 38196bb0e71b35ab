package engine

import (
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// sweepBatch keeps a look at everything from putting a key for each rule and node in the queue at once.
// A rule that queues nodes itself may then see some twice.
const sweepBatch = 256

// sweeping is what is left of a look at everything.
type sweeping struct {
	// rules are those not yet done, and next is the index in nodes for the first of them.
	rules []*activeRule
	nodes []string
	next  int
}

// sweep queues a look at everything, required moves first.
func (e *Engine) sweep() {
	e.sweeping = sweeping{}
	for _, lane := range []rule.Lane{rule.Urgent, rule.Routine} {
		for _, r := range e.rules {
			if r.lane == lane {
				e.sweeping.rules = append(e.sweeping.rules, r)
			}
		}
	}
	for _, node := range e.state.Nodes() {
		e.sweeping.nodes = append(e.sweeping.nodes, node.Name)
	}
	e.sweepOn()
}

func (e *Engine) sweepOn() {
	s := &e.sweeping
	for queued := 0; len(s.rules) > 0; queued++ {
		if queued >= sweepBatch {
			e.queue.Add(rule.Key{Rule: sweepTask}, rule.Routine)
			return
		}
		r := s.rules[0]
		if s.next == 0 {
			e.queue.Add(rule.Key{Rule: r.index, Subject: rule.Everything}, rule.Routine)
		}
		if s.next < len(s.nodes) {
			e.queue.Add(rule.Key{Rule: r.index, Subject: rule.Subject{Node: s.nodes[s.next]}}, rule.Routine)
		}
		if s.next++; s.next >= len(s.nodes) {
			s.rules, s.next = s.rules[1:], 0
		}
	}
	e.sweeping = sweeping{}
	for _, node := range e.state.Nodes() {
		e.steerLater(node)
	}
}
