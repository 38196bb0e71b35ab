package cluster

import (
	"slices"
	"time"
)

// Move is one eviction, from the decision until its replacement is Ready or no
// longer wanted.
type Move struct {
	Victim *Pod
	From   string
	// To is where the replacement is expected, and then where it was bound. It
	// is empty when no node has room.
	To string
	// Replaced says that a controller will make a new pod for this one.
	Replaced bool
	// Budget is the key of the PDB that the eviction draws on, until that PDB's
	// status shows it.
	Budget string
	// Shift is the measured load that the move takes with it, if any.
	Shift *Shift
	// Optional says that the move improves on a placement that is not wrong.
	Optional bool
	Why      Why

	stage       stage
	workload    *Workload
	reservation *Pod
	replacement *Pod
	// placed is set while the replacement is bound; replacedOnce for good, as
	// soon as there has been a replacement.
	placed, replacedOnce     bool
	readySlots, unreadySlots int
	// deadline is when to stop waiting for the watch to show something.
	deadline time.Time
	// left is when the victim was evicted, and later when it was deleted.
	left time.Time
}

// Why records what a move is for.
type Why struct {
	Strategy, Profile string
	Cause             string
	// Since is when Reflex learned of the cause.
	Since time.Time
}

type stage uint8

const (
	requested stage = iota
	evicted
	// rehearsed is a dry run's eviction, which the watch will never show.
	rehearsed
	ended
)

// Moves returns the moves that the state assumes, oldest first.
func (s *State) Moves() []*Move { return s.moves }

// Homeless reports whether the move's replacement has no node to go to.
func (m *Move) Homeless() bool { return m.Replaced && m.To == "" }

// Rehearsed reports whether the move belongs to a dry run.
func (m *Move) Rehearsed() bool { return m.stage == rehearsed }

// Assume counts the victim as gone and its replacement as present on move.To.
// Cancel undoes it.
func (s *State) Assume(move *Move) {
	victim := move.Victim
	move.From, move.left = victim.Node, s.clock.Now()
	s.moves = append(s.moves, move)
	if move.Replaced {
		move.workload = s.Workload(victim)
		move.workload.moves = append(move.workload.moves, move)
		if victim.Ready {
			move.readySlots = 1
		} else {
			move.unreadySlots = 1
		}
		s.reserve(move)
	}
	if move.Shift != nil {
		s.gauge(move.Shift.Gauge).track(move)
	}
	s.markLeaving(victim, move)
	s.emitPod(PodChanged, victim)
	s.settle(s.Workload(victim))
}

func (s *State) reserve(move *Move) {
	if move.To != "" {
		move.reservation = standIn(move.Victim, move.To)
		s.attach(move.reservation)
		s.emitPlacement(move.reservation)
	}
}

func (s *State) release(move *Move) {
	if move.reservation != nil {
		s.detach(move.reservation)
		s.emitVacated(move.reservation)
		move.reservation = nil
	}
}

// Redirect moves a move's reservation, if it still has one, to the node that
// predict names. predict sees the state without that reservation.
func (s *State) Redirect(move *Move, predict func() string) {
	if move.reservation == nil {
		return
	}
	reservation := move.reservation
	s.detach(reservation)
	move.reservation = nil
	node := predict()
	move.reservation = reservation
	s.attach(reservation)
	if node != move.To {
		s.release(move)
		move.To = node
		s.reserve(move)
	}
}

// Confirm records that the victim was evicted.
func (s *State) Confirm(move *Move) {
	move.stage, move.left = evicted, s.clock.Now()
	s.follow(move)
}

// Rehearse records a dry run's eviction. The move lands at once, if it has
// somewhere to land, and keeps its room until the given time.
func (s *State) Rehearse(move *Move, until time.Time) {
	move.stage, move.deadline = rehearsed, until
	if !move.Homeless() {
		move.readySlots, move.unreadySlots = 0, 0
		s.refundBudget(move)
	}
	s.follow(move)
}

// Cancel records that the victim was not evicted.
func (s *State) Cancel(move *Move) {
	if move.Shift != nil {
		s.gauge(move.Shift.Gauge).untrack(move)
	}
	s.emitMove(MoveCancelled, move)
	s.undo(move)
}

func (s *State) undo(move *Move) {
	s.end(move)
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

func (s *State) end(move *Move) {
	move.stage = ended
	s.moves = without(s.moves, move)
	if move.workload != nil {
		move.workload.moves = without(move.workload.moves, move)
	}
	s.release(move)
	s.refundBudget(move)
	s.emitMove(MoveEnded, move)
}

func (s *State) emitMove(kind ChangeKind, move *Move) {
	s.changes = append(s.changes, Change{Kind: kind, ID: move.Victim.Key})
}

// NextDeadline returns when Expire next has something to do, or the zero time.
func (s *State) NextDeadline() time.Time {
	var next time.Time
	for _, move := range s.moves {
		if !move.deadline.IsZero() && (next.IsZero() || move.deadline.Before(next)) {
			next = move.deadline
		}
	}
	return next
}

// Expire gives up on the moves whose deadline has passed.
func (s *State) Expire() {
	now := s.clock.Now()
	for _, move := range slices.Clone(s.moves) {
		if move.deadline.IsZero() || move.deadline.After(now) {
			continue
		}
		if move.stage == rehearsed {
			s.undo(move)
		} else {
			s.end(move)
			s.settle(move.workload)
		}
	}
}
