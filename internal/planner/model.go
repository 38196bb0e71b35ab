package planner

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/binpack"
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// model translates between a View and a binpack.Problem. It builds the records of pods only as the searches ask for them.
type model struct {
	binpack.Problem
	view *rule.View
	goal *Goal
	// extended names the resources that follow ephemeral storage in a Vector.
	extended []v1.ResourceName

	// podsOn has an entry for each node, which is nil until it is asked for. records has one for each binpack.Pod.
	podsOn  [][]*binpack.Pod
	records []*podRecord
	// firstOfWorkload has the index of a workload's first record, by the workload's ID.
	firstOfWorkload map[string]int
	queries         queryCache
	// hold is set if the plan makes room for a Pending pod on a known node.
	hold *hold
	// retryAt, unless zero, is the first instant at which time alone frees a pod that was found immovable.
	retryAt time.Time
	// objection, if set, is the first reason of the guard's to keep a pod off a node that it otherwise suits.
	objection string
}

// podRecord is what the model has found out about one pod.
type podRecord struct {
	victim, newPod *cluster.Pod
	// workload numbers the victim's workload within the model. A bare pod has a number of its own.
	workload int
	// mayClash is true if the new pod has a host port, or an affinity term.
	mayClash bool

	probed bool
	block  *rule.Block
	// queries is nil until they are needed, and again once the queryCache has dropped them.
	queries *podQueries
}

// hold is the room that a plan makes for a Pending pod.
type hold struct {
	pending *cluster.Pod
	node    string
	// swaps is true if victims may go to the node, in exchange for larger pods.
	swaps bool
}

// bars reports whether a replacement on the node would keep the Pending pod off its own. The hold may be nil.
func (h *hold) bars(view *rule.View, newPod *cluster.Pod, node *cluster.Node) bool {
	if h == nil {
		return false
	}
	held := view.Node(h.node)
	return held == nil || node.Name == h.node && !h.swaps || placement.Clash(view.Reader, newPod, node, h.pending, held)
}

// newModel counts the room that pods are still leaving as taken. pending may be nil.
func newModel(view *rule.View, goal *Goal, pending *cluster.Pod) *model {
	nodes := view.Nodes()
	m := &model{
		view:            view,
		goal:            goal,
		extended:        extendedResources(nodes, pending),
		podsOn:          make([][]*binpack.Pod, len(nodes)),
		firstOfWorkload: map[string]int{},
	}
	m.Problem = binpack.Problem{Cluster: m, Resources: binpack.FirstOtherResource + 1 + len(m.extended)}
	if goal.Steers(view) {
		m.MaxSteered = maxSteered
	}
	all := make([]binpack.Node, len(nodes))
	m.Nodes = make([]*binpack.Node, len(nodes))
	for i, node := range nodes {
		n := &all[i]
		n.Index = i
		n.Capacity = m.vector(&node.Allocatable, node.MaxPods)
		requested := m.vector(&node.Requested.Requests, node.Running)
		for r := range m.Resources {
			n.Free[r] = n.Capacity[r] - requested[r]
		}
		n.Receives = isLasting(node) && goal.Receives(view, node)
		m.Nodes[i] = n
	}
	return m
}

// isLasting leaves out the nodes whose room no plan should count on, so that the totals of the searches mean something.
func isLasting(node *cluster.Node) bool {
	return node.Ready && !node.Cordoned && !node.Virtual && !node.Retiring
}

// extendedResources returns the extended resources that are in use, as many as a Vector has room for. Any others
// are left to the rehearsal.
func extendedResources(nodes []*cluster.Node, pending *cluster.Pod) []v1.ResourceName {
	inUse := sets.New[v1.ResourceName]()
	for _, node := range nodes {
		for name := range node.Requested.Requests.Extended {
			inUse.Insert(name)
		}
	}
	var names []v1.ResourceName
	if pending != nil {
		names = slices.Sorted(maps.Keys(pending.Requests.Extended))
	}
	names = append(names, sets.List(inUse.Delete(names...))...)
	return names[:min(len(names), binpack.MaxResources-binpack.FirstOtherResource-1)]
}

func (m *model) vector(resources *cluster.Resources, pods int64) (v binpack.Vector) {
	v[binpack.CPU] = resources.CPU
	v[binpack.Memory] = resources.Memory
	v[binpack.PodSlots] = pods
	v[binpack.FirstOtherResource] = resources.EphemeralStorage
	for i, name := range m.extended {
		v[binpack.FirstOtherResource+1+i] = resources.Extended[name]
	}
	return v
}

// freeRoomOf counts the room of a pod that is leaving as free.
func (m *model) freeRoomOf(pod *cluster.Pod) {
	node := m.nodeNamed(pod.Node)
	held := m.vector(&pod.Held().Requests, 1)
	for r := range m.Resources {
		node.Free[r] += held[r]
	}
}

// nodeOf returns the view's current record of a node. No node comes or goes within one call of React.
func (m *model) nodeOf(node *binpack.Node) *cluster.Node { return m.view.Nodes()[node.Index] }

func (m *model) nodeNamed(name string) *binpack.Node { return m.Nodes[m.view.NodePosition(name)] }

func (m *model) victimOf(pod *binpack.Pod) *cluster.Pod { return m.records[pod.Index].victim }

// add makes a record of a pod, which may be Pending or leaving.
func (m *model) add(victim *cluster.Pod) *binpack.Pod {
	newPod := replacement.Pod(m.view.Reader, victim)
	pod := &binpack.Pod{
		Index:    len(m.records),
		Holds:    m.vector(&victim.Held().Requests, 1),
		Needs:    m.vector(&newPod.Requests, 1),
		Ceiling:  m.goal.ceilingFor(m.view, victim) / 100,
		Priority: victim.Priority,
	}
	for i, name := range m.extended {
		if m.view.Schedulers.Ignores(newPod, name) {
			pod.Needs[binpack.FirstOtherResource+1+i] = 0
		}
	}
	_, pod.Packs = m.view.Schedulers.PacksUpTo(newPod)
	if m.view.Node(victim.Node) != nil {
		pod.Home = m.nodeNamed(victim.Node)
	}
	m.records = append(m.records, &podRecord{
		victim:   victim,
		newPod:   newPod,
		workload: m.numberWorkload(victim, pod.Index),
		mayClash: len(newPod.HostPorts)+len(newPod.Terms) > 0,
	})
	return pod
}

// numberWorkload returns the index of the first pod of the victim's workload, given the victim's own.
func (m *model) numberWorkload(victim *cluster.Pod, index int) int {
	if victim.Workload == nil {
		return index
	}
	if first, known := m.firstOfWorkload[victim.Workload.ID]; known {
		return first
	}
	m.firstOfWorkload[victim.Workload.ID] = index
	return index
}

// podFor returns the record of a pod that keeps its node from being empty, or nil for any other.
func (m *model) podFor(victim *cluster.Pod) *binpack.Pod {
	for _, pod := range m.PodsOn(m.nodeNamed(victim.Node)) {
		if m.victimOf(pod).Same(victim) {
			return pod
		}
	}
	return nil
}

// PodsOn implements binpack.Cluster.
func (m *model) PodsOn(node *binpack.Node) []*binpack.Pod {
	if m.podsOn[node.Index] == nil {
		victims := PodsToMove(m.nodeOf(node))
		slices.SortFunc(victims, func(a, b *cluster.Pod) int {
			return cmp.Or(m.view.Order.Rank(a).Compare(m.view.Order.Rank(b)), cmp.Compare(a.Key, b.Key))
		})
		m.podsOn[node.Index] = make([]*binpack.Pod, len(victims))
		for i, victim := range victims {
			m.podsOn[node.Index][i] = m.add(victim)
		}
	}
	return m.podsOn[node.Index]
}

// LoadOf implements binpack.Cluster.
func (m *model) LoadOf(node *binpack.Node) (load binpack.Load) {
	for _, pod := range m.nodeOf(node).Pods {
		if hasToMove(pod) {
			load.Add(new(m.vector(&pod.Held().Requests, 1)), pod.Priority)
		}
	}
	return load
}

func hasToMove(pod *cluster.Pod) bool { return !pod.Assumed && pod.NeedsDrain() }

// PodsToMove returns the pods that keep a node from being empty, and that are not leaving.
func PodsToMove(node *cluster.Node) []*cluster.Pod {
	return slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool { return !hasToMove(pod) })
}

// Movable implements binpack.Cluster.
func (m *model) Movable(pod *binpack.Pod) bool { return m.blockOn(pod) == nil }

// blockOn returns what would keep the pod from moving wherever it went, or nil.
func (m *model) blockOn(pod *binpack.Pod) *rule.Block {
	record := m.records[pod.Index]
	if record.probed {
		return record.block
	}
	record.probed = true
	record.block = m.goal.Holds(m.view, record.victim)
	if record.block == nil {
		record.block = m.view.Guard.Probe(m.view, &rule.Step{Pod: record.victim, Purpose: rule.Rebalance})
	}
	if record.block != nil {
		m.retryAt = cluster.Earliest(m.retryAt, record.block.Deadline)
	}
	return record.block
}

// Access implements binpack.Cluster.
func (m *model) Access(pod *binpack.Pod, node *binpack.Node) binpack.Access {
	record, target := m.records[pod.Index], m.nodeOf(node)
	if record.victim.Node == "" {
		if target.Name == m.hold.node {
			return binpack.Wanted
		}
		return binpack.Infeasible
	}
	queries := m.queriesFor(record)
	switch {
	case !queries.scheduler.FitIgnoringRoom(target).Fits():
		return binpack.Infeasible
	case !queries.guard.Allows(target):
		m.noteObjection(record, target)
		return binpack.Unwanted
	case m.hold.bars(m.view, record.newPod, target):
		return binpack.Unwanted
	}
	return binpack.Wanted
}

func (m *model) queriesFor(record *podRecord) *podQueries {
	if record.queries == nil {
		step := &rule.Step{Pod: record.victim, Purpose: rule.Rebalance, Destination: rule.Destination{MayRefill: m.goal.MayRefill}}
		m.queries.put(record, &podQueries{scheduler: m.view.NewQuery(record.victim), guard: m.view.Guard.Destinations(m.view, step)})
	}
	return record.queries
}

func (m *model) noteObjection(record *podRecord, target *cluster.Node) {
	if m.objection != "" || target.Name == record.victim.Node {
		return
	}
	if objection := m.queriesFor(record).guard.Objection(target); objection != nil {
		m.objection = fmt.Sprintf("pod %s may not go to node %s, which %s", record.victim.Key, target.Name, objection.One)
	}
}

// MayJoin implements binpack.Cluster. Access has seen only the pods that were on the node before the plan.
func (m *model) MayJoin(pod *binpack.Pod, node *binpack.Node, arrivals []*binpack.Pod) bool {
	record, target := m.records[pod.Index], m.nodeOf(node)
	var siblings []*cluster.Pod
	for _, arrival := range arrivals {
		other := m.records[arrival.Index]
		if (record.mayClash || other.mayClash) && placement.Clash(m.view.Reader, record.newPod, target, other.newPod, target) {
			return false
		}
		if record.workload == other.workload {
			siblings = append(siblings, other.victim)
		}
	}
	return len(siblings) == 0 || m.staysOnEnoughNodes(record.victim, target, siblings)
}

// staysOnEnoughNodes applies minNodesPerWorkload to a pod that joins some of its siblings on a node.
func (m *model) staysOnEnoughNodes(victim *cluster.Pod, target *cluster.Node, joined []*cluster.Pod) bool {
	nodes := sets.New(target.Name)
	for sibling := range m.view.EachSibling(victim) {
		if sibling.Node != "" && sibling.Live() && !sibling.Same(victim) && !slices.ContainsFunc(joined, sibling.Same) {
			nodes.Insert(sibling.Node)
		}
		if nodes.Len() >= m.view.MinNodesPerWorkload || nodes.Has(victim.Node) {
			return true
		}
	}
	// Replicas that shared a node are no worse off if they share another.
	return !slices.ContainsFunc(joined, func(sibling *cluster.Pod) bool { return sibling.Node != victim.Node })
}
