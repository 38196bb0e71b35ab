package moves

import (
	"time"

	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// backgroundGrace is how long a controller gets to show that it has begun an eviction that it took over.
const backgroundGrace = 10 * time.Minute

// Tracker takes moves through their phases, as replies arrive and as the watch shows their effects.
// Like the state, it is used by one goroutine at a time.
type Tracker struct {
	Index
	clock  clock.PassiveClock
	lastID ID
	events []Event
}

// NewTracker returns one that follows the changes to the state.
func NewTracker(state *cluster.State, clock clock.PassiveClock) *Tracker {
	t := &Tracker{
		Index: Index{state: state, byWorkload: map[*cluster.Workload][]*Move{}, byVictim: map[*cluster.Pod]*Move{}},
		clock: clock,
	}
	state.SetObserver(observer{t})
	return t
}

// Assume begins a move. It counts the victim as gone, and its replacement as present on move.To.
// Cancel undoes that.
func (t *Tracker) Assume(move *Move) {
	victim := move.Victim
	move.From = victim.Node
	if move.ExpectsReplacement {
		move.progress = t.newProgress(victim)
	}
	t.add(move)
	if shift := move.Shift; shift != nil {
		shift.Victim, shift.From, shift.To, shift.Left = victim, move.From, move.To, t.clock.Now()
		t.state.AddShift(shift)
	}
	t.state.AnnouncePod(cluster.PodChanged, victim)
	t.syncAndAnnounce(t.state.Workload(victim))
}

// Confirm records that the victim was evicted.
func (t *Tracker) Confirm(move *Move) {
	wasRequested := move.phase == Requested
	applied := move.transition(evicted)
	if !applied {
		return
	}
	if wasRequested {
		t.emit(Accepted, move)
	}
	move.timers.giveUpAt = time.Time{}
	t.noteVictimLeft(move)
	if move.Method == Soft && move.ExpectsReplacement {
		// An operator may create the new pod first. A declared size would show that.
		if _, declared := t.state.DeclaredReplicas(move.progress.workload); !declared {
			move.progress.replacement = t.guessReplacement(move)
		}
	}
	t.emit(VictimEvicted, move)
	if !t.exists(move.Victim) {
		t.emit(VictimDeleted, move)
	}
	t.review(move)
}

// AwaitTermination records that the victim was asked to leave by the given method, and is still running.
func (t *Tracker) AwaitTermination(move *Move, method Method) {
	applied := move.transition(askedToLeave)
	if !applied {
		return
	}
	move.Method = method
	if method == Background {
		move.timers.giveUpAt = t.clock.Now().Add(backgroundGrace)
	}
	t.RefundBudget(move)
	t.emit(Accepted, move)
	t.followRunningVictim(move, move.Victim)
	t.syncAndAnnounce(move.progress.workload)
}

// ConfirmRestore records that a released pod has been given back to its ReplicaSet.
func (t *Tracker) ConfirmRestore(move *Move) { move.transition(restoreAccepted) }

// Simulate makes the move a dry run. It lands at once, if it has somewhere to land, and keeps its
// room until the given time.
func (t *Tracker) Simulate(move *Move, until time.Time) {
	move.transition(simulated)
	move.timers.giveUpAt = until
	if move.Shift != nil {
		move.Shift.DryRun = true
	}
	if !move.Unschedulable {
		move.progress.readySlots, move.progress.unreadySlots = 0, 0
		t.RefundBudget(move)
	}
	t.review(move)
}

// Cancel records that the victim stays.
func (t *Tracker) Cancel(move *Move) {
	if move.Shift != nil {
		t.state.RemoveShift(move.Shift)
	}
	t.emit(Cancelled, move)
	t.undo(move)
}

// RefundBudget gives back what a move has drawn from its PDB.
func (t *Tracker) RefundBudget(move *Move) {
	if move.Budget != "" {
		t.state.Announce(cluster.BudgetChanged, move.Budget)
		move.Budget = ""
	}
}

// add enters a move in the indexes and in the state.
func (t *Tracker) add(move *Move) {
	t.lastID++
	move.ID = t.lastID
	move.Workload = t.state.WorkloadReference(move.Victim)
	t.all = append(t.all, move)
	t.byVictim[move.Victim] = move
	if workload := move.progress.workload; workload != nil {
		t.byWorkload[workload] = append(t.byWorkload[workload], move)
		workload.Retain()
		t.reserve(move)
	}
	t.state.SetEvicting(move.Victim, true)
}

// remove is the reverse of add, except that the victim still counts as leaving.
func (t *Tracker) remove(move *Move) {
	t.all = without(t.all, move)
	if !t.exists(move.Victim) {
		delete(t.byVictim, move.Victim)
	}
	t.unreserve(move)
	if workload := move.progress.workload; workload != nil {
		t.byWorkload[workload] = without(t.byWorkload[workload], move)
		if len(t.byWorkload[workload]) == 0 {
			delete(t.byWorkload, workload)
		}
		workload.Release()
	}
	t.RefundBudget(move)
	t.emit(Ended, move)
}

// finish ends a move that has run its course. The caller syncs its workload afterwards.
func (t *Tracker) finish(move *Move) {
	if move.Outcome == Undecided && move.phase != DryRun {
		move.Outcome = Landed
	}
	move.transition(finished)
	t.remove(move)
}

// withdraw ends a move whose victim was asked to leave, and stays.
func (t *Tracker) withdraw(move *Move) {
	move.Outcome = Withdrawn
	if move.Overdue() {
		move.Outcome = Stuck
	}
	t.Cancel(move)
}

func (t *Tracker) undo(move *Move) {
	move.transition(cancelled)
	t.remove(move)
	delete(t.byVictim, move.Victim)
	t.state.SetEvicting(move.Victim, false)
	t.state.AnnouncePod(cluster.PodChanged, move.Victim)

	workload := move.progress.workload
	if replacement := move.Replacement(); replacement != nil {
		t.matchNewPod(workload, replacement) // it is the replacement for another move, then
	}
	t.syncAndAnnounce(workload)
	if current := t.state.Workload(move.Victim); current != workload {
		t.syncAndAnnounce(current)
	}
}

// review ends a move that has nothing left to wait for.
func (t *Tracker) review(move *Move) {
	if move.phase == DryRun && move.Victim.Terminating {
		t.finish(move)
	}
	t.finishIfNotReplaced(move)
	t.syncAndAnnounce(move.progress.workload)
}

func (t *Tracker) finishIfNotReplaced(move *Move) {
	if !move.ExpectsReplacement && move.phase == AwaitingReplacement && !t.exists(move.Victim) {
		t.finish(move)
	}
}

// noteVictimLeft restarts the wait for load readings that show the move.
func (t *Tracker) noteVictimLeft(move *Move) {
	if move.Shift != nil {
		move.Shift.Left = t.clock.Now()
	}
}
