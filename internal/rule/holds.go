package rule

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Hold is the role that a rule has given a node. The engine remembers it for the rule,
// until that gives the node another role, or 0.
type Hold struct {
	Node string
	Role cluster.Role
	// Steer asks for the role's taint.
	Steer bool
	// Since is filled in by the engine.
	Since time.Time
}

// Steerer is a Reactor that may ask for taints.
type Steerer interface {
	Steers() bool
}

// Rehearser is a Reactor with a dry run of its own.
type Rehearser interface {
	Rehearses() bool
}

// Guard answers a reactor's questions about moves that it has yet to propose.
type Guard interface {
	// Hurried reports whether a change, which may be urgent, is waiting for the rule to finish.
	Hurried() bool
	// Probe returns what would block a move, leaving out its destination and whatever
	// only makes it wait its turn. It changes nothing.
	Probe(*Proposal) *Block
	// Suits returns the test for a node on which the probed move may land, fit aside.
	// It fills in the proposal's Opposed.
	Suits(*Proposal) func(*cluster.Node) bool
}
