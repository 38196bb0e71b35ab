package replacement

import (
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
)

// checkNewRevision adds a risk if the controller would create the replacement at p.Revision, and the victim
// has another revision. revisionLabel is the label in which the controller records a pod's revision.
func checkNewRevision(e *eviction, p *Prediction, revisionLabel string) {
	current := e.victim.Labels.Get(revisionLabel)
	if !revisionsDiffer(current, p.Revision) {
		return
	}
	p.addRisk(NewRevision, "%v would replace revision %s with %s; finish that update, or run kubectl rollout undo",
		e.workload.Ref, current, p.Revision)
	if e.victim.Ready {
		checkRevisionWorks(e, p, revisionLabel)
	}
}

// checkRevisionWorks keeps a Ready pod from following others to a revision at which no pod has become
// Ready. A missing pod counts as well as an unready one: a pod that fails at the new revision may
// itself have been evicted or deleted a moment ago.
func checkRevisionWorks(e *eviction, p *Prediction, revisionLabel string) {
	var unready *cluster.Pod
	for _, sibling := range e.workload.Pods() {
		if !sibling.Live() || sibling.Labels.Get(revisionLabel) != p.Revision {
			continue
		}
		if sibling.Ready {
			return
		}
		unready = sibling
	}
	if unready != nil {
		addWorkloadRisk(e, p, CannotStart, "it would come back at revision %s, at which %s is not Ready and no other pod is Ready; "+
			"fix the pod template, or run kubectl rollout undo",
			p.Revision, unready.Name())
		return
	}
	if e.moves.ReadyPods(e.workload) >= e.moves.Replicas(e.workload) {
		return
	}
	onTime := func(move *moves.Move) bool { return !move.Overdue() }
	if slices.ContainsFunc(e.moves.OfWorkload(e.workload), onTime) {
		addWorkloadRisk(e, p, AwaitsEarlierMove,
			"it would come back at revision %s, and waits for an earlier move to show that pods start at that revision", p.Revision)
		return
	}
	addWorkloadRisk(e, p, CannotStart,
		"it would come back at revision %s, at which no pod is Ready, and %v lacks a Ready pod already; "+
			"fix that pod, or run kubectl rollout undo",
		p.Revision, e.workload.Ref)
}

// revisionsDiffer reports whether two revisions are both known, and are not the same.
func revisionsDiffer(a, b string) bool { return a != "" && b != "" && a != b }
