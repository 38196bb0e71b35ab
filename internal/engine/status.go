package engine

import (
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Status is a snapshot of the engine's work.
type Status struct {
	Queued map[rule.Lane]int
	Parked map[rule.Reason]int
	Moves  int
	// Stuck counts the overdue moves by the ID of their workload, or of a bare pod.
	Stuck       map[string]int
	BackOffs    []memory.BackOff
	Evacuations map[string]Evacuation
}

// Status returns a snapshot.
func (e *Engine) Status() Status {
	status := Status{
		Queued: map[rule.Lane]int{rule.Urgent: e.queue.Depth(rule.Urgent), rule.Routine: e.queue.Depth(rule.Routine) + e.queue.Merging()},
		Parked: e.queue.ParkedByReason(), Stuck: map[string]int{}, Evacuations: map[string]Evacuation{},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	status.Moves, status.BackOffs = len(e.state.Moves()), e.guard.BackOffs(e.clock.Now())
	for _, move := range e.state.Moves() {
		if move.Overdue() {
			status.Stuck[move.Victim.Subject().ID]++
		}
	}
	for node, v := range e.evacuations {
		status.Evacuations[node] = v.Evacuation
	}
	return status
}
