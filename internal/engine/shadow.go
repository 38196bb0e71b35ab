package engine

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
)

// shadow is where the rules of a dry run work while other rules really evict. With a state and a
// guard of their own, they cannot take a pod, room or budget from those others.
type shadow struct {
	state *cluster.Shadow
	moves *moves.Tracker
	guard *guard.Guard
}

// placeRules gives each rule its state and its guard. There is a shadow only while a rule needs it.
func (e *Engine) placeRules(config guard.Config) {
	needsShadow := func(r *activeRule) bool { return r.evictor.DryRun && !e.dryRun }
	switch {
	case !slices.ContainsFunc(e.rules, needsShadow):
		e.shadow = nil
	case e.shadow == nil:
		config.DryRun = true
		state := cluster.NewShadow(e.state)
		tracker := moves.NewTracker(state.State, e.clock)
		e.shadow = &shadow{state: state, moves: tracker, guard: guard.New(config, tracker)}
	default:
		e.shadow.guard.SetPolicy(config.Policy, config.Window)
	}
	for _, r := range e.rules {
		r.view.State, r.moves, r.guard, r.inShadow = e.state, e.moves, e.guard, needsShadow(r)
		if r.inShadow {
			r.view.State, r.moves, r.guard = e.shadow.state.State, e.shadow.moves, e.shadow.guard
		}
		r.view.Moves = &r.moves.Index
	}
}

// dryRunState returns the state that has the moves and taints of the dry runs.
func (e *Engine) dryRunState() *cluster.State {
	if e.shadow == nil {
		return e.state
	}
	return e.shadow.state.State
}

// dispatchInShadow passes changes of the live state on to the shadow, and the shadow's own changes
// on to its rules.
func (e *Engine) dispatchInShadow(live []cluster.Change) {
	if e.shadow == nil {
		return
	}
	state := e.shadow.state
	for _, change := range live {
		state.Follow(change)
	}
	for changes := state.TakeChanges(); len(changes) > 0 && e.acting; changes = state.TakeChanges() {
		for _, event := range e.shadow.moves.TakeEvents() {
			e.shadow.guard.ObserveMove(state.State, event, e.clock.Now())
		}
		for _, change := range changes {
			change.InShadow = true
			e.shadow.guard.Observe(state.State, change)
			e.notifyRules(change)
		}
		e.scheduleExpiry()
	}
}
