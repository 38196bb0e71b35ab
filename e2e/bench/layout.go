package main

import (
	"fmt"
	"slices"
)

const (
	replicas              = 10
	workloadsPerNamespace = 30
	// mostHeld is how many moves are parked, if the cluster is large enough.
	mostHeld = 5000
	// trialNamespace holds every victim, so that a name is enough to find one.
	trialNamespace = "trials"
	// shrinkStride is the distance between the nodes that balancing has to relieve.
	shrinkStride = 5
)

// Every pod tolerates these taint keys, but for the one that its workload fears. None fears the
// bare watcher's, or Reflex would go for its victims too.
const (
	deschedulerKey = "bench.reflex.descheduler.io/descheduler"
	bareKey        = "bench.reflex.descheduler.io/bare"
	noExecuteKey   = "bench.reflex.descheduler.io/no-execute"
	heldKey        = "bench.reflex.descheduler.io/held"
)

var taintKeys = []string{deschedulerKey, bareKey, noExecuteKey, heldKey}

// layout says which pod is where. The first nodes are a pool of their own. Its pods cannot
// leave when it is tainted: a third each have a closed PDB, select that pool, and need its devices.
type layout struct{ nodes, pods int }

type obstacle int

const (
	byBudget obstacle = iota + 1
	bySelector
	byDevice
)

type workload struct {
	namespace, name string
	fears           string
	heldBy          obstacle
	// nodes has one entry for each replica.
	nodes []int
}

func (l layout) validate() error {
	switch {
	case l.nodes < 30:
		return fmt.Errorf("%d nodes are too few: it takes 30", l.nodes)
	case l.pods%replicas != 0:
		return fmt.Errorf("pods come %d to a workload, and %d is no multiple of that", replicas, l.pods)
	case l.pods < 26*l.nodes || l.pods > 50*l.nodes:
		return fmt.Errorf("the policy is at rest only with 26 to 50 pods on a node, and %d on %d nodes are not that", l.pods, l.nodes)
	}
	return nil
}

func (l layout) workloadCount() int { return l.pods / replicas }

func (l layout) heldWorkloads() int { return min(mostHeld, l.pods/3) / replicas }

func (l layout) heldNodes() int { return l.heldWorkloads() * l.nodes / l.workloadCount() }

func (l layout) workload(i int) workload {
	w := workload{namespace: fmt.Sprintf("team-%03d", i/workloadsPerNamespace), name: fmt.Sprintf("service-%05d", i)}
	first, count := l.heldNodes(), l.nodes-l.heldNodes()
	if i < l.heldWorkloads() {
		first, count = 0, l.heldNodes()
		w.fears, w.heldBy = heldKey, byBudget+obstacle(i%3)
	}
	for replica := range replicas {
		w.nodes = append(w.nodes, first+(i*replicas+replica)%count)
	}
	return w
}

// freeNodes sorts the nodes outside the held pool into those for trials and those to shrink.
func (l layout) freeNodes() (forTrials, toShrink []int) {
	for node := l.heldNodes(); node < l.nodes; node++ {
		if node%shrinkStride == 0 {
			toShrink = append(toShrink, node)
		} else {
			forTrials = append(forTrials, node)
		}
	}
	return forTrials, toShrink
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

// podName counts on from the replicas, for the pods that replace them.
func (w workload) podName(number int) string {
	return fmt.Sprintf("%s-%05d", w.replicaSetName(), number)
}
