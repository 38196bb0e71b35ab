// Package placement models kube-scheduler. It answers where a pod's replacement can run, and where the
// scheduler would put it.
//
// A Query asks that for one pod. The table in filters.go says which nodes fit, and those in
// scorers.go rank them. A Landing allows for the scheduler scoring only a sample of the nodes. Skew
// measures a topology spread constraint, and Setbacks says what a move would make worse.
package placement

import (
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/replacement"
)

// Query answers where one pod can go. It reads the nodes and their free room anew on each call. It
// counts the pods that matter for spread and affinity only once, when it is created; see Outdated.
type Query struct {
	// Unknown says what about the pod cannot be modelled, if anything. The other answers leave that part out.
	Unknown string
	// Reads lists the kinds, other than nodes and pods, that the answers depend on.
	Reads []cluster.Kind

	scenario
	groups filterGroups
	// filters has the checks of each stage, in the scheduler's order.
	filters [stageCount][]filter
	// shapeFilters are those of the filters that are marked byShape.
	shapeFilters []filter

	// The next three fields say what the filters looked up or counted when they were built.

	// spreads are the pod's DoNotSchedule constraints.
	spreads []*spread
	pvcs    []mountedPVC
	// checksAffinity is true if a required affinity term of this pod or of another applies to the pod.
	checksAffinity bool

	// The last three fields say why nodes have been rejected so far. They narrow down which changes
	// can help a pod that fits nowhere.

	// hitAttachLimit is true if some node was rejected for its attach limit.
	hitAttachLimit bool
	// reachedDomainStage is true if some node passed all filters before those of the domainStage.
	reachedDomainStage bool
	// lackedResource is a resource for which some node was rejected.
	lackedResource v1.ResourceName
}

// NewQuery prepares the query for a Pending pod, or for the replacement of a pod that has a node. Most
// controllers replace a pod while it is still terminating, so the victim keeps its room, ports and affinity.
func (s Schedulers) NewQuery(reader *cluster.Reader, pod *cluster.Pod) *Query {
	state := victimTerminating
	if replacement.WaitsForVictim(reader, pod) {
		state = victimGone
	}
	return newFullQuery(newScenario(s, reader, pod, state))
}

// NewSurgeQuery is NewQuery for a surge, in which the replacement has to run beside the pod.
func (s Schedulers) NewSurgeQuery(reader *cluster.Reader, pod *cluster.Pod) *Query {
	return newFullQuery(newScenario(s, reader, pod, victimReleased))
}

// NewNodeQuery returns a query that is cheap to prepare, but can only answer FitIgnoringPods. It assumes
// that the replacement has the pod's own template.
func (s Schedulers) NewNodeQuery(reader *cluster.Reader, pod *cluster.Pod) *Query {
	sameTemplate := scenario{
		reader:     reader,
		schedulers: s,
		profile:    s.profileOf(pod),
		pod:        pod,
		victim:     pod,
	}
	return newQuery(sameTemplate, nodeFilters)
}

// newQuery returns a query that has only the given groups of filters.
func newQuery(s scenario, groups filterGroups) *Query {
	q := &Query{scenario: s, groups: groups}
	buildFilters(q, groups)
	return q
}

func newFullQuery(s scenario) *Query {
	q := newQuery(s, allFilters)
	switch {
	case q.pod.DeviceClaims:
		q.Unknown = "it has a device claim"
	case q.pod.Grouped:
		q.Unknown = "it is scheduled as part of a group"
	}
	return q
}

// OnceGone returns the same query for the time after the victim has been deleted.
func (q *Query) OnceGone() *Query {
	if q.victimState == victimGone {
		return q
	}
	return newFullQuery(newScenario(q.schedulers, q.reader, q.victim, victimGone))
}

// VictimMayBlockOtherNodes reports whether OnceGone is worth asking about nodes other than the victim's own. A victim
// keeps its replacement off those by required anti-affinity, or by a ReadWriteOncePod claim.
func (q *Query) VictimMayBlockOtherNodes() bool {
	return q.victimState != victimGone && (q.checksAffinity || len(q.pvcs) > 0)
}

// recountedOn returns the same query for a what-if, with the pods counted again.
func (q *Query) recountedOn(whatIf *cluster.Reader) *Query {
	return newFullQuery(newScenario(q.schedulers, whatIf, q.victim, q.victimState))
}

// reusedOn returns the same query for a what-if that has changed nothing which the query counted.
func (q *Query) reusedOn(whatIf *cluster.Reader) *Query {
	reused := *q
	reused.reader = whatIf
	return &reused
}

// FitIgnoringPods runs only the filters that do not depend on other pods.
func (q *Query) FitIgnoringPods(node *cluster.Node) FilterStatus {
	return runFilters(q.filters[nodeStage], node)
}

// Fit is the scheduler's verdict on one node. As in the scheduler, the pod must fit both with and
// without the pods that are nominated to the node.
func (q *Query) Fit(node *cluster.Node) FilterStatus {
	status := q.fitWithoutNominated(node)
	if !status.Fits() || len(q.reader.Nominated(node)) == 0 {
		return status
	}
	return fitWithNominated(q, node)
}

func (q *Query) fitWithoutNominated(node *cluster.Node) FilterStatus {
	status := runFilters(q.filters[nodeStage], node)
	if !status.Fits() {
		return status
	}
	status = runFilters(q.filters[roomStage], node)
	if !status.Fits() {
		return status
	}
	return q.fitInDomains(node)
}

// fitInDomains is for a node that has passed the earlier stages.
func (q *Query) fitInDomains(node *cluster.Node) FilterStatus {
	q.reachedDomainStage = true
	return runFilters(q.filters[domainStage], node)
}

// Feasible returns the nodes that Fit.
func (q *Query) Feasible() []*cluster.Node {
	nodes := slices.Clone(q.reader.Nodes())
	return slices.DeleteFunc(nodes, func(node *cluster.Node) bool { return !q.Fit(node).Fits() })
}

// Scores returns the scheduler's total score for each node. Scores are relative, so pass all the nodes that
// are Feasible. A plugin that the scheduler would skip may add the same amount to every node.
func (q *Query) Scores(nodes []*cluster.Node) []int64 {
	totals := make([]int64, len(nodes))
	addScores(&q.scenario, roomScorers, nodes, totals)
	addScores(&q.scenario, relativeScorers, nodes, totals)
	return totals
}

// TopScoredNodes returns the feasible nodes that the scheduler would score highest. The scheduler picks
// among them at random.
func (q *Query) TopScoredNodes() []*cluster.Node {
	landing := q.Landing()
	defer landing.Release()
	return landing.Top
}

// RulesOut reports whether another Pending pod fits nowhere for the reasons that this one did. It is for a query that
// has just found no feasible node, and holds for as long as nodes only gain pods.
func (q *Query) RulesOut(other *Query) bool {
	pod := q.pod
	failedForSize := !q.reachedDomainStage && pod.Node == "" && pod.NamedNode == "" && len(pod.PVCs)+len(pod.HostPorts) == 0
	return failedForSize &&
		other.pod.Node == "" &&
		other.profile == q.profile &&
		other.pod.NodeTerms == pod.NodeTerms &&
		other.pod.Requests.Covers(&pod.Requests)
}

// FirstFit returns the first of the nodes that passes check, and that Pending pods could not take first.
// check has to include Fit. If there is no such node, the FitError says why.
func (q *Query) FirstFit(nodes []*cluster.Node, check func(*cluster.Node) FilterStatus) (*cluster.Node, *FitError) {
	simulation := &pendingSimulation{query: q}
	fitError := &FitError{nodesByStatus: map[FilterStatus]int{}}
	for _, node := range nodes {
		status := check(node)
		if status.Fits() {
			stillFits := simulation.scheduleOnto(node)
			if stillFits {
				return node, nil
			}
			status = FilterStatus{Reason: neededByPendingPods}
			fitError.PendingPods = simulation.placed
		}
		fitError.nodesByStatus[status]++
	}
	for _, pod := range fitError.PendingPods {
		fitError.RetryAt = cluster.Earliest(fitError.RetryAt, q.reader.PendingExpiry(pod))
	}
	return nil, fitError
}
