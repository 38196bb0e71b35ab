package main

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
)

const (
	replicas              = 10
	workloadsPerNamespace = 30
	// maxHeldPods is how many moves are parked, if the cluster is large enough.
	maxHeldPods = 5000
	// trialNamespace holds every victim, so that a name is enough to find one.
	trialNamespace = "trials"
	// maxLargeReplicas is the size of the one large workload, if that is at most a fifth of the pods.
	maxLargeReplicas = 2000
	// jobStride is the distance between the nodes that run Jobs.
	jobStride = 5
	zones     = 3
)

// Every pod tolerates all of these taint keys except its workload's untoleratedKey. The bare
// watcher's key is always tolerated, because Reflex would otherwise evict that watcher's victims too.
const (
	deschedulerKey = "bench.reflex.descheduler.io/descheduler"
	bareKey        = "bench.reflex.descheduler.io/bare"
	noExecuteKey   = "bench.reflex.descheduler.io/no-execute"
	heldKey        = "bench.reflex.descheduler.io/held"
)

var taintKeys = []string{deschedulerKey, bareKey, noExecuteKey, heldKey}

// layout assigns the same number of pods to each node, so that no preset has a move to make. The first nodes form the
// held pool, whose pods cannot move when it is tainted. A third of them have a PDB that allows no disruption, a third
// select the pool, and a third need its devices.
type layout struct{ nodes, pods int }

type obstacle int

const (
	byPDB obstacle = iota + 1
	bySelector
	byDevice
)

type workload struct {
	namespace, name string
	untoleratedKey  string
	blockedBy       obstacle
	// pool, if set, is the only pool on which the pods run.
	pool string
	// cpus, unless 0, replaces the CPU that the template asks for.
	cpus int
	// ownLabels gives each pod labels that no other pod has.
	ownLabels bool
	// timed is true for a trial's victim, which only its taint may move.
	timed bool
	// nodes has one entry for each replica.
	nodes []int
}

// constraint is what a workload asks of its pods' places.
type constraint int

const (
	noConstraint constraint = iota
	zoneSpread
	antiAffinity
	softSpread
)

// constraint gives a fifth of the small workloads a spread over zones, and a tenth an anti-affinity.
func (w workload) constraint() constraint {
	if len(w.nodes) > replicas {
		return softSpread
	}
	switch sha256.Sum256([]byte(w.name))[0] % 10 {
	case 0, 1:
		return zoneSpread
	case 2:
		return antiAffinity
	}
	return noConstraint
}

func (l layout) validate() error {
	// Fewer nodes have no room for the victims of all the bursts.
	if l.nodes < 50 {
		return fmt.Errorf("-nodes is %d, but must be at least 50", l.nodes)
	}
	if !slices.Contains([]int{30 * l.nodes, 40 * l.nodes, 50 * l.nodes}, l.pods) {
		return fmt.Errorf("-pods is %d, but must be 30, 40 or 50 for each of the %d nodes", l.pods, l.nodes)
	}
	return nil
}

func (l layout) podsPerNode() int { return l.pods / l.nodes }

func (l layout) largeReplicas() int { return min(maxLargeReplicas, l.pods/5/replicas*replicas) }

// smallWorkloads is also the number of the large workload, which comes last.
func (l layout) smallWorkloads() int { return (l.pods - l.largeReplicas()) / replicas }

func (l layout) workloadCount() int { return l.smallWorkloads() + 1 }

func (l layout) heldWorkloads() int { return l.heldNodes() * l.podsPerNode() / replicas }

// heldNodes leaves each zone the same number of other nodes, or the large workload would be skewed.
func (l layout) heldNodes() int {
	needed := min((maxHeldPods+l.podsPerNode()-1)/l.podsPerNode(), l.nodes/3)
	return needed + (l.nodes-needed)%zones
}

func (l layout) workload(i int) workload {
	w := workload{namespace: fmt.Sprintf("team-%03d", i/workloadsPerNamespace), name: fmt.Sprintf("service-%05d", i)}
	first := l.heldNodes()
	count := l.nodes - l.heldNodes()
	size := replicas
	if i < l.heldWorkloads() {
		first = 0
		count = l.heldNodes()
		w.untoleratedKey = heldKey
		w.blockedBy = byPDB + obstacle(i%3)
	}
	if i == l.smallWorkloads() {
		size = l.largeReplicas()
		// Otherwise the held pool would be due a share of its pods.
		w.pool = mainPool
	} else {
		w.ownLabels = l.withOwnLabels(i+1) > l.withOwnLabels(i)
	}
	for replica := range size {
		w.nodes = append(w.nodes, first+(i*replicas+replica)%count)
	}
	return w
}

// withOwnLabels returns how many of the first small workloads label each pod. All of those hold a fifth of the pods.
func (l layout) withOwnLabels(first int) int {
	return first * (l.pods / 5 / replicas) / l.smallWorkloads()
}

// freeNodes are those outside the held pool.
func (l layout) freeNodes() []int {
	var nodes []int
	for node := l.heldNodes(); node < l.nodes; node++ {
		nodes = append(nodes, node)
	}
	return nodes
}

func (l layout) trialNodes() []int {
	return slices.DeleteFunc(l.freeNodes(), func(node int) bool { return node%jobStride == 0 })
}

func (l layout) jobNodes() []int {
	return slices.DeleteFunc(l.freeNodes(), func(node int) bool { return node%jobStride != 0 })
}

func (l layout) namespaces() []string {
	namespaces := []string{trialNamespace}
	for i := range l.workloadCount() {
		namespaces = append(namespaces, l.workload(i).namespace)
	}
	return slices.Compact(namespaces)
}

func nodeName(i int) string { return fmt.Sprintf("worker-%05d.pool-a.cluster.internal", i) }

func (w workload) templateHash() string { return digest(w.name)[:10] }

func (w workload) replicaSetName() string { return w.name + "-" + w.templateHash() }

// podName names a pod of the workload. The numbers after the last replica's belong to replacement pods.
func (w workload) podName(number int) string {
	return fmt.Sprintf("%s-%05d", w.replicaSetName(), number)
}

// replicaSetOf undoes podName.
func replicaSetOf(pod string) string { return pod[:max(strings.LastIndex(pod, "-"), 0)] }
