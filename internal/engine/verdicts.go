package engine

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Verdict is what one rule can tell of a pod without making a move.
type Verdict struct {
	Profile, Strategy string
	ProfileIndex      int
	// InScope says that the rule looks at the pod's node.
	InScope bool
	// Cause is set if the rule wants the pod moved. A balancer never says, as its choice
	// follows from its other moves.
	Cause string
	// Excuse, if any, is why it does not.
	Excuse string
	// Block is what would hold the pod back if the rule wanted it, its destination aside.
	Block *rule.Block
}

// Verdicts has one for each rule of the policy. The pod must be on a node that exists.
func (m *Manual) Verdicts(pod *cluster.Pod) (verdicts []Verdict) {
	m.mu.Lock()
	defer m.mu.Unlock()
	defer m.dispatch()
	for _, r := range m.rules {
		r.view.Now = m.clock.Now()
		pod := r.view.Pod(pod.Key) // a rule in the shadow has its own record
		var excuse string
		if excuser, ok := r.Reactor.(rule.Excuser); ok {
			excuse = excuser.Excuse(&r.view, pod)
		}
		// A rule may have several reactors.
		if n := len(verdicts); n == 0 || verdicts[n-1].Strategy != r.strategy || verdicts[n-1].ProfileIndex != r.profileIndex {
			verdicts = append(verdicts, Verdict{Profile: r.profile, ProfileIndex: r.profileIndex, Strategy: r.strategy, Excuse: excuse})
		} else if excuse == "" {
			verdicts[n-1].Excuse = ""
		}
		verdict, wanted := &verdicts[len(verdicts)-1], &rule.Proposal{Pod: pod, Optional: r.point == policy.Balance}
		if r.point == policy.Deschedule {
			for proposal := range r.React(&r.view, rule.Subject{Node: pod.Node, Pod: pod.Key}) {
				if proposal.Pod == pod {
					verdict.Cause = proposal.Cause
					wanted.Optional, wanted.InPlace = proposal.Optional, proposal.InPlace
				}
			}
		}
		verdict.InScope, verdict.Block = r.view.InScope(m.state.Node(pod.Node)), r.view.Guard.Probe(wanted)
	}
	return verdicts
}
