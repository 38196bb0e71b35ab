// Package rule is the vocabulary that reactors, the guard and the queue share.
package rule

import (
	"iter"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
)

// Reactor is one rule. It is pure: all it knows is in the View, and all it can
// do is propose.
type Reactor interface {
	// Concerns names each subject whose verdict the change may have altered.
	Concerns(view *View, change cluster.Change, concerned func(Subject))
	// React proposes moves, first victim first. Each move that the guard allows
	// is in the view before the next is asked for. The caller may stop early and
	// start again later, or only look: the proposals must end even if none is made.
	React(view *View, subject Subject) iter.Seq[*Proposal]
}

// Compound is a rule whose args turn on several reactors, in place of being one.
type Compound interface {
	Reactors() []Reactor
}

// ReactorsOf returns those of a rule, given its args.
func ReactorsOf[Args any](args Args) []Reactor {
	if compound, ok := any(args).(Compound); ok {
		return compound.Reactors()
	}
	return []Reactor{any(args).(Reactor)}
}

// LaneChooser is a Reactor that is not queued like others of its extension point.
type LaneChooser interface {
	Lane() Lane
}

// Evacuator is a Reactor that empties whole nodes.
type Evacuator interface {
	// Empties reports whether the node is to be emptied, and since when.
	Empties(*cluster.Node) (since time.Time, emptying bool)
}

// Objector is a Reactor that has a say in other rules' optional moves. As none may
// set another back, rules that pull in opposite ways come to rest.
type Objector interface {
	// Objects returns the test for a node to which the pod should not be moved, or nil.
	Objects(*View, *Proposal) func(*cluster.Node) bool
}

// Packer is a Reactor that empties the nodes under some utilisation, in percent.
type Packer interface {
	// PacksBelow also says whether that needs a scheduler that packs.
	PacksBelow() (percents map[v1.ResourceName]float64, byScheduler bool)
}

// Spreader is a Reactor that relieves the nodes over some utilisation, which may be
// relative to the mean.
type Spreader interface {
	SpreadsAbove() (percents map[v1.ResourceName]float64, relative bool)
	NodeLimit() *uint32
}

// Excuser is a Reactor that can tell a person why it passes over a pod.
type Excuser interface {
	// Excuse returns "" if there is nothing to say but that the pod is fine.
	Excuse(*View, *cluster.Pod) string
}

// RestartCounter is a Reactor that counts restarts in a window.
type RestartCounter interface {
	RestartWindow() time.Duration
}

// Subject is what a reactor is asked about: a node, one pod on it, or a group.
type Subject struct {
	Node string
	// Pod is the pod's key, or empty for the whole node.
	Pod string
	// Group is set in place of the others. It is a workload's ID, say.
	Group string
}

// Everything is the subject for a change that may concern any other. A reactor
// answers it with Revisits. It is also asked at the start, before each node is.
var Everything = Subject{Group: "*"}

// Revisit asks for a subject to be decided.
type Revisit struct {
	Subject
	// At, unless zero, is when.
	At time.Time
	// Merged lets it wait for others like it.
	Merged bool
	// UnlessParked leaves out a subject that has blocked moves, whose own wakers will do.
	UnlessParked bool
}

// Key is the unit of work: one rule's look at one subject.
type Key struct {
	// Rule numbers the rule.
	Rule int
	Subject
}

// Lane is a key's priority in the queue.
type Lane uint8

const (
	// Urgent is for required moves with a fresh cause.
	Urgent Lane = iota
	// Routine is for balancing, and for the look at everything on start.
	Routine
)

func (l Lane) String() string {
	if l == Urgent {
		return "urgent"
	}
	return "routine"
}

// View is the cluster as one rule sees it at one instant. It is read-only.
type View struct {
	*cluster.State
	Moves      *moves.Index
	Now        time.Time
	Schedulers placement.Schedulers
	// Scope is the policy's nodeSelector.
	Scope labels.Selector
	Order cluster.VictimOrder
	// RuleID names the rule's gauge, if it has one.
	RuleID string
	// Holds are the rule's own, by node.
	Holds          map[string]Hold
	SteeringDenied bool
	Guard          Guard
}

// Ask returns the placement query for a pod's replacement.
func (v *View) Ask(pod *cluster.Pod) *placement.Query { return v.Schedulers.Ask(v.State, pod) }

// InScope reports whether rules apply to the node, which may be nil.
func (v *View) InScope(node *cluster.Node) bool {
	return node != nil && node.Ready && v.Scope.Matches(node.Labels)
}

// HasNodes reports whether at least n nodes are in scope.
func (v *View) HasNodes(n int) bool {
	for _, node := range v.Nodes() {
		if n <= 0 {
			break
		}
		if v.InScope(node) {
			n--
		}
	}
	return n <= 0
}

// Proposal is a move that a reactor wants.
type Proposal struct {
	// Revisit or Hold, if set, is all that the proposal says.
	Revisit *Revisit
	Hold    *Hold
	// Pod is nil when the proposal only says why the whole subject must Wait.
	Pod *cluster.Pod
	// Cause tells a person why the pod should move.
	Cause string
	// Advice, if set, is given to the pod's owner when a PDB stands in the way.
	Advice string
	// Wait is the reactor's own reason not to move yet.
	Wait *Block
	// Expires is when time alone changes the proposal, if it does.
	Expires time.Time
	// LapsesOn are the changes elsewhere in the cluster that can end the cause.
	LapsesOn cluster.ChangeKind

	// Optional moves improve on a placement that is not wrong.
	Optional bool
	// Mends says that the move is for how its workload asks to lie. That outranks
	// utilisation, whose rules cannot undo it.
	Mends bool
	// Periodic says that the move is meant to recur. It waits for a maintenance
	// window, and is never taken for a loop by its frequency.
	Periodic bool
	// InPlace says that a new pod on the same node would do.
	InPlace bool
	// EvictionOnly overrides evictionPolicy.
	EvictionOnly bool
	// NodeLimit, if set, caps the rule's moves from one node within the window.
	NodeLimit *uint32
	// MustFit asks for nodeFit whatever the evictor says.
	MustFit bool
	// MustLand holds a required move to the landing that an optional one needs.
	MustLand bool
	// AnyLanding says that the scheduler knows best, so that a node with room will do.
	AnyLanding bool
	// LandingAdvice, if set, is added to the reason when the landing is bad.
	LandingAdvice string
	// Helps, if set, says whether a replacement on the node would be rid of the
	// cause.
	Helps func(*cluster.Node) bool
	// Harmless, if set, says whether an optional move may risk landing on a node
	// that does not help.
	Harmless func(*cluster.Node) bool
	// Opposed is filled in by the engine. It says why an optional move should not go to the
	// node, or returns nil: it would worsen what a pod asks for, or another rule would undo it.
	Opposed func(*cluster.Node) *placement.Objection
	// Futile says whether an optional move whose replacement has arrived on the node
	// was for nothing.
	Futile func(*cluster.Node) bool

	Consent Consent
	Shift   *cluster.Shift

	// Blocked is the answer, for a reactor whose next proposal depends on it. It
	// is nil when the move was made.
	Blocked *Block
}

// Consent holds the two conditions that either a rule or an evictor can set.
type Consent struct {
	RequireOptIn         bool
	RequireMajorityReady bool
}
