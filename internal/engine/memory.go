package engine

import (
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
)

// A pod that is not Ready after a crash may be the replacement of an eviction that
// was not stored yet, if it is newer than the stored state, give or take clockSkew,
// and no older than longestGap.
const (
	clockSkew  = 5 * time.Second
	longestGap = time.Hour
)

// Recall implements memory.Holder. It must come before the engine acts.
func (e *Engine) Recall(d *memory.Document) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.guard.SetStoring(true)
	if d == nil {
		return
	}
	now := e.clock.Now()
	e.guard.Recall(d, now)
	e.moves.Recovery().Resume(d.Moves, d.Complete)
	e.adoptAll()
	if !d.Complete {
		since := now.Add(-longestGap)
		if written := d.Written.Add(-clockSkew); written.After(since) {
			since = written
		}
		if !d.LeftOut.IsZero() && d.LeftOut.Before(since) {
			since = d.LeftOut
		}
		e.moves.Recovery().Infer(since, policy.DefaultTimeout)
	}
	e.dispatch()
}

func (e *Engine) adoptAll() {
	for _, node := range e.state.Nodes() {
		for _, pod := range slices.Clone(node.Pods) {
			e.adopt(pod)
		}
	}
}

// Unsaved implements memory.Holder.
func (e *Engine) Unsaved() <-chan struct{} { return e.unsaved }

// Starved implements memory.Holder.
func (e *Engine) Starved() <-chan struct{} { return e.starved }

// Snapshot implements memory.Holder.
func (e *Engine) Snapshot(last bool) (memory.Document, func()) {
	e.mu.Lock()
	defer e.mu.Unlock()
	d := memory.Document{Written: e.clock.Now(), Complete: last}
	for _, move := range e.moves.All() {
		if move.Phase() != moves.DryRun {
			d.Moves = append(d.Moves, move.Checkpoint())
		}
	}
	stored := e.guard.Describe(&d, last)
	return d, func() {
		e.Update(func(state *cluster.State) {
			stored()
			state.Announce(cluster.StateStored, "")
		})
	}
}

// StopStoring implements memory.Holder.
func (e *Engine) StopStoring() {
	e.Update(func(state *cluster.State) {
		e.guard.SetStoring(false)
		state.Announce(cluster.StateStored, "")
	})
}

// EndPass forgets a single pass's share of the policy's limits.
func (e *Engine) EndPass() { e.Update(func(*cluster.State) { e.guard.EndPass() }) }
