package engine

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

func surgeKey(move *moves.Move) rule.Key {
	return rule.Key{Rule: surgeTask, Subject: rule.Subject{Node: move.From, Pod: move.Victim.Key}}
}

// pursueSurge has a surge's next step decided.
func (e *Engine) pursueSurge(move *moves.Move) {
	if move.Method == moves.Surge && e.acting && !e.dryRun {
		e.queue.Add(surgeKey(move), rule.Urgent)
	}
}

// releasedBy reports whether a move's victim is released, with no request about it
// under way or still to show on the watch.
func (e *Engine) releasedBy(move *moves.Move) bool {
	return move != nil && move.Method == moves.Surge && move.Phase() == moves.AwaitingTermination && !move.RequestPending
}

func (e *Engine) decideSurge(key rule.Key) {
	var blocked []rule.Parked
	if pod := e.state.Pod(key.Pod); pod != nil && e.releasedBy(e.moves.Of(pod)) {
		move := e.moves.Of(pod)
		switch ending, block := e.guard.EndSurge(e.view(), move, move.Overdue() || move.Inherited); {
		case block != nil:
			blocked = append(blocked, rule.Parked{Retry: key, Pod: pod, Why: move.Why, Block: block.Until(cluster.AnyPodChange, pod.Key)})
		case ending == guard.Restore:
			e.request(move, evict.Restore)
		default:
			e.request(move, evict.Evict)
		}
	}
	e.report(e.queue.Park(key, blocked))
}

// restoreSurges is for a stop. It leaves no pod released whose replacement is not
// Ready, and starts no eviction.
func (e *Engine) restoreSurges() {
	for _, move := range e.moves.All() {
		if !e.releasedBy(move) || e.dryRun {
			continue
		}
		if ending, block := e.guard.EndSurge(e.view(), move, true); block == nil && ending == guard.Restore {
			e.request(move, evict.Restore)
		}
	}
}
