package placement

import (
	"cmp"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// pendingSimulation tests whether Pending pods could take a node's room before our pod is scheduled. It
// assumes the worst case. On each node that we want, it places Pending pods in the scheduler's order until
// our pod no longer fits. It keeps the remaining pods for the next node.
type pendingSimulation struct {
	// query is our pod's, on a cluster that includes the placed pods.
	query *Query
	// listed is false for as long as no Pending pod has been able to matter, and unplaced has not been filled.
	listed bool
	// unplaced are the Pending pods that have no node yet, highest priority first.
	unplaced []*cluster.Pod
	placed   []*cluster.Pod
	// whatIf is the cluster with the placed pods in it. It is created when the first pod is placed.
	whatIf cluster.WhatIf
	// effort measures the work so far. Looking at a pod costs 1, and preparing its query costs queryEffort.
	effort int
}

const (
	// maxEffort bounds a simulation to a few milliseconds. It is reached only when hundreds of pods are
	// about to be scheduled, and the move then waits for them.
	maxEffort   = 50_000
	queryEffort = 100
)

func (p *pendingSimulation) listPending() {
	q := p.query
	pending := slices.DeleteFunc(q.reader.Pending(), func(pod *cluster.Pod) bool {
		// Fit already counts the nominated pods.
		return pod.Same(q.pod) || yieldsToNominated(&q.scenario, pod)
	})
	slices.SortStableFunc(pending, func(a, b *cluster.Pod) int { return cmp.Compare(b.Priority, a.Priority) })
	p.unplaced = pending
	p.listed = true
}

// scheduleOnto places Pending pods on the node, and reports whether our pod still fits there afterwards.
func (p *pendingSimulation) scheduleOnto(node *cluster.Node) (stillFits bool) {
	if !p.listed {
		if !p.query.reader.HasPending(func(pod *cluster.Pod) bool { return mightFit(pod, node) }) {
			return true
		}
		p.listPending()
	}
	if len(p.placed) > 0 && (p.effort > maxEffort || !p.query.Fit(node).Fits()) {
		return false
	}
	stillFits = true
	var lastRejected *cluster.Pod
	tryToPlace := func(pod *cluster.Pod) (placed bool) {
		p.effort++
		likeLastRejected := lastRejected != nil && pod.Interchangeable(lastRejected)
		if !stillFits || likeLastRejected || !mightFit(pod, node) {
			return false
		}
		p.effort += queryEffort
		podQuery := p.query.schedulers.NewQuery(p.query.reader, pod)
		if !podQuery.Fit(node).Fits() {
			lastRejected = pod
			return false
		}
		node = p.place(pod, node)
		stillFits = p.query.Fit(node).Fits()
		return true
	}
	p.unplaced = slices.DeleteFunc(p.unplaced, tryToPlace)
	return stillFits
}

// place puts a Pending pod on a node of the what-if, and returns the node with the pod on it.
func (p *pendingSimulation) place(pod *cluster.Pod, node *cluster.Node) *cluster.Node {
	if len(p.placed) == 0 {
		p.whatIf = p.query.reader.WhatIf()
		p.query = p.query.reusedOn(p.whatIf.Reader)
	}
	p.placed = append(p.placed, pod)
	p.whatIf.AddPod(pod, node.Name)
	if dependsOnPod(p.query, pod) {
		p.query = p.query.recountedOn(p.whatIf.Reader)
	}
	return p.whatIf.Node(node.Name)
}

// mightFit rules out most Pending pods without the cost of preparing a query.
func mightFit(pod *cluster.Pod, node *cluster.Node) bool {
	hasRoom := func(wanted, allocatable, requested int64) bool { return wanted == 0 || wanted <= allocatable-requested }
	return hasRoom(pod.Requests.CPU, node.Allocatable.CPU, node.Requested.Requests.CPU) &&
		hasRoom(pod.Requests.Memory, node.Allocatable.Memory, node.Requested.Requests.Memory) &&
		Selects(pod, node) &&
		firstUntoleratedTaint(pod.NodeTerms, node) == nil
}
