package rules

import (
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// searchTries is how many of the pods that a balancer has passed over one decision tries.
	searchTries = 32
	// searchPause is the least time between two such decisions, whatever their rules and subjects.
	searchPause = time.Second
)

// searches go through the pods that balancers have passed over, a few at a time. The same blocked pods may come first
// in every decision, and would otherwise hide a pod that can move for ever.
type searches struct {
	byKey map[rule.Key]*search
	// lastTurn is the latest time that has been given to a search.
	lastTurn time.Time
}

type search struct {
	due time.Time
	// done counts the pods that this round has been through.
	done int
	// changed has the kinds of change that have happened since the round began.
	changed cluster.ChangeKind
	// awaited is for the pods that this round has found to be blocked.
	awaited wakeUps
}

// needsAnotherRound reports whether a pod that this round has found blocked may be able to move by now.
func (s *search) needsAnotherRound(now time.Time) bool {
	scoresChangedBetweenTurns := s.done > 0 && s.changed&placement.ScoreChanges != 0
	deadline := s.awaited.deadline
	deadlinePassed := !deadline.IsZero() && !deadline.After(now)
	return scoresChangedBetweenTurns || deadlinePassed || s.changed&s.awaited.kinds != 0
}

// wakeUps sum up what could lift some blocks. The pods that a search finds to be blocked are not parked, so the
// moves that are parked wait for this too. The decision that they then cause starts another search.
type wakeUps struct {
	kinds    cluster.ChangeKind
	deadline time.Time
}

func (w *wakeUps) add(block *rule.Block) {
	w.kinds |= block.Lazily
	for _, hint := range block.Hints {
		w.kinds |= hint.Kinds
	}
	w.deadline = cluster.Earliest(w.deadline, block.Deadline)
}

// beginTurn returns which pods a decision that begins now is to try. It is the zero value unless the key's turn has come.
func (s *searches) beginTurn(key rule.Key, now time.Time) rule.Search {
	ongoing := s.byKey[key]
	if ongoing == nil || ongoing.due.After(now) {
		return rule.Search{}
	}
	if ongoing.done == 0 {
		ongoing.changed = 0
		ongoing.awaited = wakeUps{}
	}
	return rule.Search{Skip: ongoing.done, Tries: searchTries}
}

func (s *searches) observe(change cluster.Change) {
	for _, ongoing := range s.byKey {
		ongoing.changed |= change.Kind
	}
}

// start begins a search, unless the key has one.
func (s *searches) start(key rule.Key, now time.Time) {
	if s.byKey[key] == nil {
		s.byKey[key] = &search{due: s.nextTurn(now, searchPause)}
	}
}

// endTurn records how far a search has come. left is nil if it has been through all the pods.
func (s *searches) endTurn(key rule.Key, left *rule.PassedOver, now time.Time, took time.Duration) {
	ongoing := s.byKey[key]
	switch {
	case left != nil && left.Searched <= ongoing.done:
		return // All moves are blocked. The turn is kept for the decision that the parked move will cause.
	case left != nil:
		ongoing.done = left.Searched
	case ongoing.needsAnotherRound(now):
		ongoing.done = 0
	default:
		delete(s.byKey, key)
		return
	}
	ongoing.due = s.nextTurn(now, max(searchPause, min(restFactor*took, longestRest)))
}

func (s *searches) nextTurn(now time.Time, pause time.Duration) time.Time {
	if s.lastTurn.Before(now) {
		s.lastTurn = now
	}
	s.lastTurn = s.lastTurn.Add(pause)
	return s.lastTurn
}

// dropWithdrawnPlans removes the plans that the search found blocked, and notes in the search what they wait for.
func (d *Decision) dropWithdrawnPlans() {
	var kept []rule.Action
	for _, action := range d.actions {
		if plan, isPlan := action.(rule.Plan); isPlan && plan.Withdrawn {
			d.search.awaited.add(plan.Block)
		} else {
			kept = append(kept, action)
		}
	}
	d.actions = kept
}

// continueSearch starts or continues the search of the decision's key, and has the key queued for its next turn.
func (d *Decision) continueSearch() {
	searches := &d.controller.searches
	key := d.work.Key
	now := d.rule.View.Now
	if d.search != nil {
		searches.endTurn(key, d.passedOver, now, now.Sub(d.askedAt))
	} else if d.passedOver != nil {
		searches.start(key, now)
	}
	if ongoing := searches.byKey[key]; ongoing != nil && ongoing.due.After(d.askedAt) {
		d.controller.env.Queue.AddByIn(key, rule.Routine, ongoing.due)
	}
}
