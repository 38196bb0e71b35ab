package cluster

import (
	"cmp"
	"time"

	v1 "k8s.io/api/core/v1"
)

// Move is one pod's way off its node, from the decision until its replacement is
// available or no longer wanted.
type Move struct {
	Victim *Pod
	From   string
	// To is where the replacement is expected, and then where it was bound. It
	// is empty when no node has room.
	To string
	// Replaced says that a controller will make a new pod for this one.
	Replaced bool
	// Template is the one that the replacement is expected to have. If it is nil, that is the victim's.
	Template *Template
	// Budget is the key of the PDB that the eviction draws on, until that PDB's
	// status shows it.
	Budget string
	// Shift is the measured load that the move takes with it, if any.
	Shift *Shift
	// Futile, if set, says whether a replacement on a node is no better off.
	Futile func(*Node) bool
	// Release is set when the Method is Surge.
	Release *Release
	// Workload is where Events about the move's workload go.
	Workload v1.ObjectReference
	Why      Why
	Terms

	// Outcome is empty until it is known.
	Outcome Outcome
	// Suspect says that the replacement may have broken the rule on arrival.
	Suspect bool
	// ArrivedUnseen says that it was bound before this Reflex took the move over.
	ArrivedUnseen bool
	// Stall is empty unless the replacement has failed to start.
	Stall Stall
	// Trial says that the move was let through the brake to find out whether pods start again.
	Trial bool
	// Adopted says that the move was found from a mark on its pod, which anyone may have put there.
	Adopted bool

	stage       stage
	workload    *Workload
	reservation *Pod
	replacement *Pod
	// placed is set while the replacement is bound; replacedOnce for good, as
	// soon as there has been a replacement.
	placed, replacedOnce     bool
	stuck                    bool
	readySlots, unreadySlots int
	// size and newest are the workload's count of pods, and the creation time of
	// the newest, when the move began.
	size   int
	newest uint32
	// extension is added to the Timeout.
	extension time.Duration
	// deadline is when to stop waiting for the watch to show something.
	deadline time.Time
	// nextAvailable is when some Ready pod of the workload will have lasted minReadySeconds.
	nextAvailable time.Time
	// left is when the victim was evicted, and later when it was deleted.
	left time.Time
}

// Terms are what was settled about a move when it was decided.
type Terms struct {
	Method  Method    `json:"method"`
	Started time.Time `json:"started"`
	// Timeout is how long it may take before it is stuck. 0 is for ever.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Optional says that the move improves on a placement that is not wrong, and
	// InPlace that a new pod on the same node would do.
	Optional bool `json:"optional,omitempty"`
	InPlace  bool `json:"inPlace,omitempty"`
	// Recorded says that the move has a PodMigrationJob, and Reserved that this is
	// of the mode ReservationFirst.
	Recorded bool `json:"recorded,omitempty"`
	Reserved bool `json:"reserved,omitempty"`
}

// Why records what a move is for. It is empty for one that Reflex only found
// under way.
type Why struct {
	Strategy string `json:"strategy,omitempty"`
	Profile  string `json:"profile,omitempty"`
	// ProfileIndex is the profile's position in the policy. It tells apart profiles without a name.
	ProfileIndex int    `json:"profileIndex,omitempty"`
	Cause        string `json:"cause,omitempty"`
	// Since is when Reflex learned of the cause.
	Since time.Time `json:"-"`
}

// Outcome is how a move went.
type Outcome string

const (
	// Landed also covers a move that needed no replacement, or no longer does.
	Landed Outcome = "landed"
	// Bounced says that the replacement is no better off than the victim was.
	Bounced Outcome = "bounced"
	// Stuck is the outcome only of a move that was given up. One that is merely
	// overdue has none yet.
	Stuck Outcome = "stuck"
	// Withdrawn says that the victim stays, though it had been asked to leave.
	Withdrawn Outcome = "withdrawn"
)

// Stall says what is known about a replacement that has failed to start. Its values are part of
// the stored state's format.
type Stall string

const (
	// Stalled says that no other replacement has started since, so the fault may be the cluster's.
	Stalled Stall = "stalled"
	// Overtaken says that another replacement has started since.
	Overtaken Stall = "overtaken"
	// WrittenOff says that a trial move has landed since, so the fault is taken to be the workload's.
	WrittenOff Stall = "writtenOff"
)

type stage uint8

const (
	requested stage = iota
	// asked is for a victim that has been told to leave, and is still running.
	asked
	evicted
	// rehearsed is a dry run's eviction, which the watch will never show.
	rehearsed
	ended
)

// Moves returns the moves that the state assumes, oldest first.
func (s *State) Moves() []*Move { return s.moves }

// Move returns the move whose victim the pod is, or nil.
func (p *Pod) Move() *Move { return p.move }

// Homeless reports whether the move's replacement has no node to go to.
func (m *Move) Homeless() bool { return m.Replaced && m.To == "" }

// WaitsForNode reports whether a Homeless move has, or is about to have, a Pending pod. A pod that
// a workload has lacked for long, or for an unknown reason, is not waiting for a node.
func (m *Move) WaitsForNode() bool {
	return m.Homeless() && (m.replacement != nil || !m.presumed() && !m.stuck)
}

// presumed reports whether the move was inferred after a crash, so that its victim is unknown.
func (m *Move) presumed() bool { return m.Victim.UID == "" }

// Replacement returns the pod that was created for the victim, or nil if there is none yet.
func (m *Move) Replacement() *Pod { return m.replacement }

// ExpectedTemplate returns the Template that the replacement is expected to have.
func (m *Move) ExpectedTemplate() *Template { return cmp.Or(m.Template, m.Victim.Template) }

// Allowed is how long after its start the move is overdue, unless its Timeout is 0.
func (m *Move) Allowed() time.Duration { return m.Timeout + m.extension }

// Extend gives the move more time before it is overdue.
func (m *Move) Extend(by time.Duration) { m.extension += by }

// Unanswered reports whether the move's first request still awaits its reply.
func (m *Move) Unanswered() bool { return m.stage == requested }

// Asked reports whether the victim has been told to leave, and still runs.
func (m *Move) Asked() bool { return m.stage == asked }

// Rehearsed reports whether the move belongs to a dry run.
func (m *Move) Rehearsed() bool { return m.stage == rehearsed }

// Ended reports whether the move is over.
func (m *Move) Ended() bool { return m.stage == ended }

// Overdue reports whether the move has outlasted its Timeout.
func (m *Move) Overdue() bool { return m.stuck }

// Ours reports whether one of Reflex's rules asked for the move.
func (m *Move) Ours() bool { return m.Why.Strategy != "" }

// Arrived returns the replacement once it is bound, and otherwise nil.
func (m *Move) Arrived() *Pod {
	if !m.placed {
		return nil
	}
	return m.replacement
}

// Assume counts the victim as gone and its replacement as present on move.To.
// Cancel undoes it.
func (s *State) Assume(move *Move) {
	victim := move.Victim
	move.From, move.left = victim.Node, s.clock.Now()
	if move.Replaced {
		move.workload = s.Workload(victim)
		move.size, move.newest = move.workload.Expected(), move.workload.newest()
		if victim.Ready {
			move.readySlots = 1
		} else {
			move.unreadySlots = 1
		}
	}
	s.enter(move)
	if move.Shift != nil {
		s.gauge(move.Shift.Gauge).track(move)
	}
	s.emitPod(PodChanged, victim)
	s.settle(s.Workload(victim))
}

func (s *State) enter(move *Move) {
	s.moves, move.Workload = append(s.moves, move), s.WorkloadReference(move.Victim)
	if move.workload != nil {
		move.workload.moves = append(move.workload.moves, move)
		s.reserve(move)
	}
	s.markLeaving(move.Victim, move)
}

// Confirm records that the victim was evicted.
func (s *State) Confirm(move *Move) {
	if move.stage != requested && move.stage != asked {
		return // the watch was quicker than the reply
	}
	if move.stage == requested {
		s.emitMove(MoveAccepted, move)
	}
	move.stage, move.left, move.deadline = evicted, s.clock.Now(), time.Time{}
	if move.Method == Soft && move.Replaced {
		// An operator may make the new pod first. A declared size would show that.
		if _, declared := s.declaredReplicas(move.workload); !declared {
			move.replacement = move.workload.guessReplacement(move)
		}
	}
	s.emitMove(MoveEvicted, move)
	if s.pods[move.Victim.Key] != move.Victim {
		s.emitMove(MoveVacated, move)
	}
	s.follow(move)
}

// backgroundGrace is how long a controller gets to show that it has begun an
// eviction that it took over.
const backgroundGrace = 10 * time.Minute

// Await records that the victim was asked to leave by the given method, and is
// still running.
func (s *State) Await(move *Move, method Method) {
	move.stage, move.Method = asked, method
	if method == Background {
		move.deadline = s.clock.Now().Add(backgroundGrace)
	}
	s.RefundBudget(move)
	s.emitMove(MoveAccepted, move)
	s.followAsked(move, move.Victim)
	s.settle(move.workload)
}

// Rehearse records a dry run's eviction. The move lands at once, if it has
// somewhere to land, and keeps its room until the given time.
func (s *State) Rehearse(move *Move, until time.Time) {
	move.stage, move.deadline = rehearsed, until
	if !move.Homeless() {
		move.readySlots, move.unreadySlots = 0, 0
		s.RefundBudget(move)
	}
	s.follow(move)
}

// Cancel records that the victim stays.
func (s *State) Cancel(move *Move) {
	if move.Shift != nil {
		s.gauge(move.Shift.Gauge).untrack(move)
	}
	s.emitMove(MoveCancelled, move)
	s.undo(move)
}

func (s *State) undo(move *Move) {
	s.drop(move)
	s.markLeaving(move.Victim, nil)
	s.emitPod(PodChanged, move.Victim)
	if move.replacement != nil {
		move.workload.offer(move.replacement) // it answers another move, then
	}
	s.settle(move.workload)
	if now := s.Workload(move.Victim); now != move.workload {
		s.settle(now)
	}
}

// end is for a move that has run its course.
func (s *State) end(move *Move) {
	if move.Outcome == "" && move.stage != rehearsed {
		move.Outcome = Landed
	}
	s.drop(move)
}

func (s *State) drop(move *Move) {
	move.stage = ended
	s.moves = without(s.moves, move)
	if move.workload != nil {
		move.workload.moves = without(move.workload.moves, move)
	}
	s.release(move)
	s.RefundBudget(move)
	s.emitMove(MoveEnded, move)
}

func (s *State) emitMove(kind ChangeKind, move *Move) {
	s.changes = append(s.changes, Change{Kind: kind, ID: move.Victim.Key, Move: move})
}
