package guard

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/memory"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	firstBackOff = 5 * time.Minute
	// lastBackOff is also how long strikes are remembered after a back-off is over.
	lastBackOff = 24 * time.Hour

	churnWindow     = time.Hour
	movesPerReplica = 3
)

// backOffKey has no strategy for the back-off that holds every rule.
type backOffKey struct{ workload, strategy string }

// Notice tells of a new back-off.
type Notice struct {
	memory.BackOff
	// Pod is one of the workload's.
	Pod       *cluster.Pod
	Regarding v1.ObjectReference
	// Outcome is that of the move which earned it, if one did.
	Outcome moves.Outcome
}

// TakeNotices returns the back-offs begun since it was last called.
func (g *Guard) TakeNotices() []Notice {
	notices := g.notices
	g.notices = nil
	return notices
}

// BackOffs returns those that are in force.
func (g *Guard) BackOffs(now time.Time) (current []memory.BackOff) {
	for _, b := range g.backOffs {
		if b.Until.After(now) {
			current = append(current, b)
		}
	}
	return current
}

// ownersRevision starts a revision that a workload itself declares.
const ownersRevision = "owner:"

// revisionOf names the template that a pod's workload is at, as well as can be told.
func revisionOf(state *cluster.State, pod *cluster.Pod) string {
	if owner := state.Owner(pod.Subject().ID); owner != nil && owner.Revision != "" {
		return ownersRevision + owner.Revision
	}
	if hash := cmp.Or(pod.Labels[cluster.HashLabel], pod.Labels[appsv1.ControllerRevisionHashLabelKey]); hash != "" {
		return "pod:" + hash
	}
	return fmt.Sprintf("pod:%08x", pod.Digest())
}

// resetsOf returns the values of the reset annotation on a pod and its owners.
func resetsOf(state *cluster.State, pod *cluster.Pod) sets.Set[string] {
	resets := sets.New(pod.Marks.Reset)
	for _, ancestor := range state.Ancestors(pod) {
		if ancestor.Owner != nil {
			resets.Insert(ancestor.Owner.Marks.Reset)
		}
	}
	return resets.Delete("")
}

// standingResets includes those of the pod's siblings, or one of them would lift every back-off.
func standingResets(state *cluster.State, pod *cluster.Pod) string {
	// The result is stored, so thousands of replicas with a value each must not all be in it.
	const mostResets = 16
	resets := resetsOf(state, pod)
	for _, sibling := range state.PodsOf(pod.Subject().ID) {
		if resets.Len() < mostResets {
			resets.Insert(sibling.Marks.Reset)
		}
	}
	return strings.Join(sets.List(resets.Delete("")), "\n")
}

// lifted reports whether a new template or the reset annotation has ended a back-off.
func lifted(b *memory.BackOff, state *cluster.State, pod *cluster.Pod) bool {
	for reset := range resetsOf(state, pod) {
		if !strings.Contains("\n"+b.Reset+"\n", "\n"+reset+"\n") {
			return true
		}
	}
	revision := revisionOf(state, pod)
	if revision == b.Revision || strings.HasPrefix(revision, ownersRevision) != strings.HasPrefix(b.Revision, ownersRevision) {
		return false
	}
	// Where only pods tell, an older one that differs is no news.
	return strings.HasPrefix(revision, ownersRevision) || pod.Created().After(b.Since)
}

func (g *Guard) backOff(state *cluster.State, pod *cluster.Pod, strategy, why string, outcome moves.Outcome, now, atLeastUntil time.Time) {
	key := backOffKey{pod.Subject().ID, strategy}
	strikes := 1
	if last, ok := g.backOffs[key]; ok && !lifted(&last, state, pod) && last.Until.Add(lastBackOff).After(now) {
		if last.Until.After(now) {
			return // the moves of one batch earn one strike
		}
		strikes = last.Strikes + 1
	}
	const doublingsToLast = 9
	until := now.Add(min(firstBackOff<<min(strikes-1, doublingsToLast), lastBackOff))
	if atLeastUntil.After(until) {
		until = atLeastUntil
	}
	g.forgetOldBackOffs(now)
	g.backOffs[key] = memory.BackOff{
		Workload: key.workload, Strategy: strategy, Since: now, Until: until, Strikes: strikes, Why: why,
		Revision: revisionOf(state, pod), Reset: standingResets(state, pod),
	}
	g.notices = append(g.notices, Notice{g.backOffs[key], pod, state.WorkloadReference(pod), outcome})
}

func (g *Guard) forgetOldBackOffs(now time.Time) {
	maps.DeleteFunc(g.backOffs, func(_ backOffKey, b memory.BackOff) bool { return !b.Until.Add(lastBackOff).After(now) })
}

// Failed backs off the rule of a move that did no good. pod is the one that the rule
// would move next.
func (g *Guard) Failed(state *cluster.State, move *moves.Move, pod *cluster.Pod, why string, now time.Time) {
	g.backOff(state, pod, move.Why.Strategy, why, move.Outcome, now, time.Time{})
}

// Landed clears the strikes against a move's rule. A move that was already under
// way when they were earned proves nothing.
func (g *Guard) Landed(move *moves.Move) {
	key := backOffKey{move.Victim.Subject().ID, move.Why.Strategy}
	if b, ok := g.backOffs[key]; ok && move.Arrived() != nil && move.Started.After(b.Since) {
		delete(g.backOffs, key)
	}
}

// churns reports whether the move counts towards movesPerReplica. Clearing away finished pods does
// not, nor does clearing a node that a DaemonSet has given up. A pod that is not expected back
// counts, as its owner may create it again after all.
func (r *review) churns() bool {
	return !r.Periodic && !r.dryRun && !r.Pod.Finished() && !r.prediction.NodeGivenUp
}

func (r *review) notLooping() *rule.Block {
	if block := r.heldBack(r.move.Why.Strategy); block != nil || !r.churns() {
		return block
	}
	if block := r.heldBack(""); block != nil {
		return block
	}
	replicas := 1
	if r.workload != nil {
		replicas = max(r.view.Moves.Replicas(r.workload), 1)
	}
	count, drops := r.ledger.spent(accountOf(memory.Churn, r.Pod), churnWindow, r.view.Now)
	if count < movesPerReplica*replicas {
		return nil
	}
	// A request that may yet be refused is not held against the workload.
	requested := func(move *moves.Move) bool { return move.Phase() == moves.Requested }
	if slices.ContainsFunc(r.view.Moves.OfWorkload(r.workload), requested) {
		return r.untilWorkloadChanges(rule.Blocked(rule.Paced, "an eviction of %v awaits its reply", r.workload.Ref))
	}
	r.backOff(r.view.State, r.Pod, "", fmt.Sprintf("its %d replicas were moved %d times within an hour", replicas, count), moves.Undecided, r.view.Now, drops)
	return r.heldBack("")
}

func (r *review) heldBack(strategy string) *rule.Block {
	key := backOffKey{r.Pod.Subject().ID, strategy}
	b, ok := r.backOffs[key]
	switch {
	case !ok:
		return nil
	case lifted(&b, r.view.State, r.Pod):
		delete(r.backOffs, key)
		delete(r.ledger.accounts, accountOf(memory.Churn, r.Pod))
		r.view.Announce(cluster.BackOffLifted, key.workload)
		return nil
	case !b.Until.After(r.view.Now):
		return nil
	}
	block := rule.Blocked(rule.BackOff, "%v is left alone for %v: %s", cluster.ParseRef(key.workload), b.Until.Sub(b.Since).Round(time.Second), b.Why)
	return r.untilOwnersChange(block).Until(cluster.BackOffLifted, key.workload).UntilTime(b.Until)
}
