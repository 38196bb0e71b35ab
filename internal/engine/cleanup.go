package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/evict"
	"github.com/reflex-descheduler/reflex/internal/moves"
)

const (
	// cleanUpTime leaves room to store the state within a pod's default grace period of 30 s.
	cleanUpTime = 20 * time.Second
	// cleanUpStall ends the clean-up sooner if no request has succeeded for this long.
	cleanUpStall = 5 * time.Second
	// A request that fails is sent cleanUpRounds times in all, with cleanUpPause in between.
	cleanUpRounds = 3
	cleanUpPause  = 250 * time.Millisecond
)

// Leftovers are what a stop could not undo.
type Leftovers struct {
	// TaintedNodes may still have one of Reflex's temporary taints.
	TaintedNodes []string
	// ReleasedPods are the keys of surged pods that may still be outside their ReplicaSet.
	ReleasedPods []string
}

// Err says what was left behind and what to do about it. It is nil if nothing was.
func (l Leftovers) Err() error {
	const remedy = "run Reflex again to clear that up"
	var taints, surges error
	if len(l.TaintedNodes) > 0 {
		taints = fmt.Errorf("could not lift Reflex's taints from %d of the nodes (%s); %s",
			len(l.TaintedNodes), abridged(l.TaintedNodes), remedy)
	}
	if len(l.ReleasedPods) > 0 {
		surges = fmt.Errorf("could not give %d of the surged pods back to their ReplicaSets (%s); %s",
			len(l.ReleasedPods), abridged(l.ReleasedPods), remedy)
	}
	return errors.Join(taints, surges)
}

func abridged(names []string) string {
	const most = 20
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", …"
	}
	return strings.Join(names, ", ")
}

// LeftBehind returns what Run or RunOnce could not undo as it ended.
func (e *Engine) LeftBehind() Leftovers {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.steering.leftBehind
}

// cleanUp restores released pods and lifts taints. No other request may be under way.
func (e *Engine) cleanUp(ctx context.Context) {
	if e.dryRun {
		return
	}
	ctx, abandon := context.WithTimeout(ctx, cleanUpTime)
	defer abandon()
	stall := time.AfterFunc(cleanUpStall, abandon)
	defer stall.Stop()

	pending := e.cleanUpCalls()
	for round := 1; ; round++ {
		pending = e.sendAll(ctx, pending, func() { stall.Reset(cleanUpStall) })
		if len(pending) == 0 || round == cleanUpRounds || ctx.Err() != nil {
			break
		}
		<-e.clock.After(cleanUpPause)
	}
	e.Update(func(*cluster.State) { e.steering.leftBehind = e.leftovers(pending) })
}

// cleanUpCalls returns the requests that a stop makes, the most pressing first.
func (e *Engine) cleanUpCalls() (calls []*call) {
	e.Update(func(*cluster.State) {
		e.send = func(sent *call) { calls = append(calls, sent) }
		e.restoreSurges()
		for _, request := range e.taintsToLift() {
			e.send(&call{request: request})
		}
	})
	return calls
}

// sendAll makes the calls in order, a few at a time, and returns those that did not succeed.
func (e *Engine) sendAll(ctx context.Context, calls []*call, onSuccess func()) (failed []*call) {
	succeeded := make([]bool, len(calls))
	var senders errgroup.Group
	senders.SetLimit(maxNodePatches)
	for i, sent := range calls {
		if ctx.Err() != nil {
			break
		}
		senders.Go(func() error {
			reply := e.evictor.Do(ctx, sent.request)
			e.finish(sent, reply)
			succeeded[i] = reply.Outcome == evict.Done || reply.Outcome == evict.Gone
			if succeeded[i] {
				onSuccess()
			}
			return nil
		})
	}
	_ = senders.Wait() // no sender returns an error

	for i, sent := range calls {
		if !succeeded[i] {
			failed = append(failed, sent)
		}
	}
	return failed
}

// leftovers takes the calls of the clean-up that failed.
func (e *Engine) leftovers(failed []*call) (left Leftovers) {
	for _, sent := range failed {
		if sent.move == nil {
			left.TaintedNodes = append(left.TaintedNodes, sent.request.Name)
		} else {
			left.ReleasedPods = append(left.ReleasedPods, sent.move.Victim.Key)
		}
	}
	// Some surges got no call: the view was stale, or the reply to the release never came.
	for _, move := range e.moves.All() {
		if e.awaitsRestore(move) {
			left.ReleasedPods = append(left.ReleasedPods, move.Victim.Key)
		}
	}
	slices.Sort(left.TaintedNodes)
	slices.Sort(left.ReleasedPods)
	left.ReleasedPods = slices.Compact(left.ReleasedPods)
	return left
}

// awaitsRestore reports whether a pod may be released that this Reflex should have given back. A
// surge whose replacement is available is left for the next leader on purpose.
func (e *Engine) awaitsRestore(move *moves.Move) bool {
	mayBeReleased := e.releasedBy(move) || move.Method == moves.Surge && move.Phase() == moves.Requested
	if !mayBeReleased {
		return false
	}
	ownSurge := move.Release.Instance == "" || move.Release.Instance == e.steering.owner
	status := e.moves.SurgeStatus(move)
	return ownSurge && !status.Relieved && status.Restorable
}
