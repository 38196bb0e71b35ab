package engine

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// RunOnce is Run until the pass is over: everything has been looked at, and
// nothing that is still blocked is merely waiting its turn. It reports false if
// ctx ended first.
func (e *Engine) RunOnce(ctx context.Context) (over bool) {
	e.Update(func(*cluster.State) { e.drawnOn = sets.New[string]() })
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { e.Run(ctx) })

	for !e.passIsOver() {
		select {
		case <-e.progress:
		case <-ctx.Done():
			return false
		}
	}
	return true
}

func (e *Engine) noteDrawnOn(move *moves.Move) {
	if e.drawnOn == nil || move.Overdue() {
		return
	}
	if move.Budget != "" {
		e.drawnOn.Insert(move.Budget)
	}
	if move.ExpectsReplacement {
		e.drawnOn.Insert(move.Victim.Workload.ID)
	}
}

func (e *Engine) passIsOver() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	restoring := func(move *moves.Move) bool { return move.Phase() == moves.Restoring }
	unpolled := func(gauge Gauge) bool { return e.state.Gauge(gauge.Name) == nil }
	return e.acting && e.pendingRequests+len(e.steering.busy) == 0 && !slices.ContainsFunc(e.moves.All(), restoring) && e.queue.Idle() && e.queue.Merging() == 0 &&
		!slices.ContainsFunc(e.Gauges(), unpolled) && !slices.ContainsFunc(e.queue.Parked(), e.awaitsItsTurn)
}

func (e *Engine) awaitsItsTurn(parked rule.Parked) bool {
	if parked.Retry.Rule == surgeTask {
		return true
	}
	switch parked.Block.Reason {
	case rule.Settling, rule.Syncing, rule.Stale, rule.Measuring, rule.Throttled, rule.Concurrency, rule.SlowStart,
		rule.Unrecorded, rule.Steering:
		return true
	case rule.Paced, rule.DisruptionBudget, rule.TooFewReady:
		// A PDB's status trails our move, so it is waited for after that has ended.
		return slices.ContainsFunc(parked.Block.Wakers, func(w rule.Waker) bool {
			return w.Kinds&(cluster.WorkloadChanged|cluster.BudgetChanged) != 0 && e.drawnOn.Has(w.ID)
		})
	default:
		return false
	}
}
