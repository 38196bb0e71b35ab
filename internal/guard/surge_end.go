package guard

import (
	"cmp"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Ending is how a surge is brought to its end.
type Ending uint8

const (
	// Finish evicts the released pod.
	Finish Ending = iota
	// Restore gives it back to its ReplicaSet.
	Restore
)

// takeoverDelay is how long after its deadline a surge is left to the Reflex that began it. If
// that one has not ended the surge by then, it has probably been uninstalled.
const takeoverDelay = 10 * time.Minute

// EndSurge says how to end the surge of a released pod, or why not yet. With
// giveUp it does not wait for the replacement any longer.
func (g *Guard) EndSurge(view *rule.View, move *moves.Move, giveUp bool) (Ending, *rule.Block) {
	r := g.newReview(view, &policy.Evictor{}, &rule.Proposal{Pod: move.Victim}, move)
	if block := cmp.Or(r.ownSurge(), r.viewCurrent(), r.ownersKnown(), r.backedOff()); block != nil {
		return 0, block
	}
	held := cmp.Or(r.consent(), r.noOutage(), r.notPaused())
	status := view.Moves.SurgeStatus(move)
	relieved := status.Relieved
	switch {
	case giveUp && status.Restorable && (!relieved || held != nil || r.view.Moves.ReadyPods(r.workload) == 0):
		return Restore, nil
	case !relieved && (!giveUp || status.Abandoned):
		held = rule.Blocked(rule.Surging, "it runs on until its replacement is available")
	case held == nil:
		held = r.disruptionBudget()
	}
	if held != nil {
		return 0, r.untilOwnersChange(r.untilWorkloadChanges(held))
	}
	return Finish, nil
}

// ownSurge holds back the end of a surge that another Reflex is seeing to.
func (r *review) ownSurge() *rule.Block {
	release := r.move.Release
	if release.Instance == "" || release.Instance == r.instance {
		return nil
	}
	block := rule.Blocked(rule.Surging, "another Reflex (%s) is moving it", cluster.Shorten(release.Instance))
	if release.Deadline.IsZero() {
		return block
	}
	if takeover := release.Deadline.Add(takeoverDelay); takeover.After(r.view.Now) {
		return block.UntilTime(takeover)
	}
	return nil
}
