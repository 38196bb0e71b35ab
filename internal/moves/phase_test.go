package moves

import "testing"

func TestEveryTransition(t *testing.T) {
	// A phase that stays as it is means that the trigger does not apply.
	triggers := []trigger{askedToLeave, restoreAccepted, evicted, simulated, finished, cancelled}
	const terminating, replacing = AwaitingTermination, AwaitingReplacement
	for from, want := range map[Phase][]Phase{
		Requested:   {terminating, Requested, replacing, DryRun, Requested, Done},
		terminating: {terminating, Restoring, replacing, terminating, terminating, Done},
		Restoring:   {Restoring, Restoring, replacing, Restoring, Restoring, Done},
		replacing:   {replacing, replacing, replacing, replacing, Done, replacing},
		DryRun:      {DryRun, DryRun, DryRun, DryRun, Done, Done},
		Done:        {Done, Done, Done, Done, Done, Done},
	} {
		for i, trigger := range triggers {
			move := &Move{phase: from}
			applied := move.transition(trigger)
			if move.Phase() != want[i] || applied != (want[i] != from) {
				t.Errorf("trigger %d takes %v to %v (applied: %t), want %v", trigger, from, move.Phase(), applied, want[i])
			}
		}
	}
}
