package engine

import (
	"cmp"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/guard"
	"github.com/reflex-descheduler/reflex/internal/moves"
)

// call is a request on its way to the API server.
type call struct {
	// move is nil for a request about a node.
	move    *moves.Move
	request evict.Request
	// first says that it is the move's first request, and not the end of a surge.
	first bool
	// budgets are the versions of the pod's PDBs that the decision rested on.
	budgets []*cluster.Budget
}

var firstActions = map[moves.Method]evict.Action{
	moves.Eviction: evict.Evict, moves.Delete: evict.Delete, moves.Soft: evict.Annotate, moves.Surge: evict.Release,
}

func (e *Engine) request(move *moves.Move, action evict.Action) {
	pod := move.Victim
	request := evict.Request{
		Action: action, Namespace: pod.Namespace, Name: pod.Name(), UID: pod.UID, Node: pod.Node, Why: move.Why,
		GracePeriodSeconds: e.gracePeriod, RequestOnly: pod.Marks.RequestOnly, Release: move.Release,
	}
	if rules := e.rulesFor(move.Why); len(rules) > 0 {
		request.GracePeriodSeconds, request.Propagation = cmp.Or(rules[0].evictor.GracePeriodSeconds, e.gracePeriod), rules[0].evictor.Propagation
	}
	move.RequestPending = true
	e.pendingRequests++
	e.send(&call{move: move, request: request, first: move.Phase() == moves.Requested, budgets: e.state.Budgets(pod)})
}

// finish records a reply.
func (e *Engine) finish(sent *call, reply evict.Reply) {
	e.Update(func(*cluster.State) {
		move, action := sent.move, sent.request.Action
		if move == nil {
			e.steered(sent.request, reply)
			return
		}
		if move.RequestPending { // a stop may send a request again
			move.RequestPending = false
			e.pendingRequests--
		}
		switch {
		case reply.Outcome == evict.Background && sent.first:
			e.moves.AwaitTermination(move, moves.Background)
		case reply.Outcome != evict.Done:
			e.refused(sent, reply)
		case action == evict.Evict, action == evict.Delete:
			e.reporter.Evicted(move)
			e.moves.Confirm(move)
		case action == evict.Restore:
			e.moves.ConfirmRestore(move)
		default:
			e.moves.AwaitTermination(move, move.Method)
		}
		e.pursueSurge(move)
	})
}

func (e *Engine) refused(sent *call, reply evict.Reply) {
	e.reporter.NotEvicted(sent.move, reply)
	if reply.Outcome == evict.Unknown {
		return // Reflex is stopping, and its successor will see what happened
	}
	refusal := guard.Refusal{Reason: reply.Reason, Message: reply.Message, RetryAfter: reply.RetryAfter}
	e.guard.Refuse(e.state, sent.move, sent.budgets, refusal, e.clock.Now())
}
