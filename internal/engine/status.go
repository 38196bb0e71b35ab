package engine

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Status is a snapshot of the engine's work.
type Status struct {
	Queued map[rule.Lane]int
	Parked map[rule.Reason]int
	Moves  int
	Timers int
	// OptionalMoves is how many may be in flight at once, and Halted says that required ones are held.
	OptionalMoves int
	Halted        bool
	// Watches says which kinds are up to date.
	Watches map[cluster.Kind]bool
	// Stuck counts the overdue moves by the ID of their workload, or of a bare pod.
	Stuck       map[string]int
	BackOffs    []memory.BackOff
	Evacuations map[string]Evacuation
	// Emptied counts the nodes that consolidation has freed, and Freed is their allocatable.
	Emptied int
	Freed   cluster.Resources
}

// Status returns a snapshot.
func (e *Engine) Status() Status {
	status := Status{
		Queued: map[rule.Lane]int{rule.Urgent: e.queue.Depth(rule.Urgent), rule.Routine: e.queue.Depth(rule.Routine) + e.queue.Merging()},
		Timers: e.queue.Timers(), Watches: e.Watches(),
		Parked: e.queue.ParkedByReason(), Stuck: map[string]int{}, Evacuations: map[string]Evacuation{},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	status.Moves, status.BackOffs = len(e.moves.All()), e.guard.BackOffs(e.clock.Now())
	brake := e.guard.Brake(e.clock.Now())
	status.OptionalMoves, status.Halted = brake.Window, len(brake.HaltedBy) > 0
	for _, move := range e.moves.All() {
		if move.Overdue() {
			status.Stuck[move.Victim.Subject().ID]++
		}
	}
	for _, node := range e.state.Nodes() {
		if slices.ContainsFunc(e.rules, func(r *activeRule) bool { return r.view.Holds[node.Name].Role == cluster.Emptied }) {
			status.Emptied++
			status.Freed.Add(&node.Allocatable, 1)
		}
	}
	for node, v := range e.evacuations {
		status.Evacuations[node] = v.Evacuation
	}
	return status
}

// Watches says, for each kind that is watched, whether the state is up to date with it.
func (e *Engine) Watches() map[cluster.Kind]bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.state.Watches()
}

// Overview is the engine's work in detail. It is good only within Look.
type Overview struct {
	State    *cluster.State
	Moves    *moves.Index
	Now      time.Time
	Acting   bool
	DryRun   bool
	Gauges   []Gauge
	Parked   []rule.Parked
	BackOffs []memory.BackOff
	Spending []guard.Spending
}

// Look holds the engine still for read, which should be brief.
func (e *Engine) Look(read func(Overview)) {
	parked := e.queue.Parked()
	e.mu.Lock()
	defer e.mu.Unlock()
	now := e.clock.Now()
	read(Overview{e.state, &e.moves.Index, now, e.acting, e.dryRun, e.Gauges(), parked, e.guard.BackOffs(now), e.guard.Spending(now)})
}
