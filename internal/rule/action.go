package rule

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Action is one thing that a reactor asks for: a Plan, a Wait, a Revisit, an AssignNode or a PassedOver.
type Action interface{ isAction() }

func (Plan) isAction()       {}
func (Wait) isAction()       {}
func (Revisit) isAction()    {}
func (AssignNode) isAction() {}
func (PassedOver) isAction() {}

// Plan asks for pods to be moved. The guard allows all of its steps or none.
type Plan struct {
	Steps []*Step
	// Assumed is set by Draft. If the guard's real verdict differs, the later actions rest on
	// something that did not happen, so they are dropped and the rule is asked again.
	Assumed Assumption
	// Block is what Draft found to block the plan. Unless it is Portable, its hints must not be tried.
	Block *Block
	// Withdrawn is set on a blocked plan that is neither checked, parked nor reported. What could lift its Block
	// wakes the subject's parked moves instead.
	Withdrawn bool
}

// Assumption is what a reactor's later actions take the verdict on a Plan to be.
type Assumption uint8

const (
	AssumedNothing Assumption = iota
	AssumedAllowed
	AssumedBlocked
)

// Move returns the Plan that has one step.
func Move(step *Step) Plan { return Plan{Steps: []*Step{step}} }

// Wait says that the subject as a whole needs something done, and why nothing can be done for now.
type Wait struct {
	// Cause tells a person what is wrong with the subject.
	Cause string
	Block *Block
	// WakeIf, if set, is tried on each change of the kinds in WakeOn, with the cluster as it is then.
	// It is for a condition that reads the cluster, which a Block's own hints must not do: React
	// may be looking at a snapshot.
	WakeOn cluster.ChangeKind
	WakeIf func(*View, cluster.Change) bool
}

// Revisit asks for the rule to be asked about a subject.
type Revisit struct {
	Subject
	// At, unless zero, is when to ask.
	At time.Time
	// Merged lets the key wait for a burst of changes to end, as if a change had queued it.
	Merged bool
	// UnlessParked skips a subject that has blocked moves, since their own hints will wake it.
	UnlessParked bool
}

// AssignNode gives a node a role for this rule, until the rule gives it another or NoRole.
type AssignNode struct {
	Node string
	cluster.Assignment
}

// PassedOver says that a balancer has left pods untried, on the guess that they would fare like others. It is then
// asked again from time to time, with a Search in its View, until it has tried them all.
type PassedOver struct {
	// Searched counts those of the pods that the View's Search has skipped or tried.
	Searched int
}
