package main

import (
	"fmt"
	"slices"
)

const (
	replicas              = 10
	workloadsPerNamespace = 30
	maxPodsPerNode        = 100
	// warmUps are untimed trials. They show that a contender is synced and connected.
	warmUps = 2
	// trialNamespace holds every victim, so that a taint's value is enough to name one.
	trialNamespace = "trials"
)

// Each contender acts on a taint key of its own.
const (
	reflexKey    = "bench.reflex.descheduler.io/reflex"
	bareKey      = "bench.reflex.descheduler.io/bare"
	noExecuteKey = "bench.reflex.descheduler.io/no-execute"
)

var taintKeys = []string{reflexKey, bareKey, noExecuteKey}

// layout says which pod is where. Trial i has node i and workload i to itself,
// and belongs to contender i modulo their number.
type layout struct{ nodes, pods, trials int }

// trial is a node with exactly one pod that does not tolerate the key.
type trial struct{ key, node, victim string }

type workload struct {
	namespace, name string
	// fears is the one taint key that it does not tolerate, if any.
	fears string
	nodes []int
}

func (l layout) trialCount() int { return (l.trials + warmUps) * len(taintKeys) }

func (l layout) workloadCount() int { return l.pods / replicas }

func (l layout) validate() error {
	switch {
	case l.trials < 1:
		return fmt.Errorf("%d trials measure nothing", l.trials)
	case l.nodes < l.trialCount() || l.workloadCount() < l.trialCount():
		return fmt.Errorf("%d trials need at least %d nodes and %d pods: set a lower TRIALS", l.trials, l.trialCount(), l.trialCount()*replicas)
	case l.pods%replicas != 0:
		return fmt.Errorf("pods come %d to a workload, and %d is no multiple of that", replicas, l.pods)
	case l.pods > l.nodes*maxPodsPerNode:
		return fmt.Errorf("%d nodes hold at most %d pods", l.nodes, l.nodes*maxPodsPerNode)
	}
	return nil
}

func (l layout) trial(i int) trial {
	w := l.workload(i)
	return trial{key: w.fears, node: nodeName(i), victim: w.podName(0)}
}

func (l layout) workload(i int) workload {
	if i >= l.trialCount() {
		w := workload{namespace: fmt.Sprintf("team-%03d", i/workloadsPerNamespace), name: fmt.Sprintf("service-%05d", i)}
		for replica := range replicas {
			w.nodes = append(w.nodes, (i*replicas+replica)%l.nodes)
		}
		return w
	}
	w := workload{namespace: trialNamespace, name: fmt.Sprintf("trial-%05d", i), fears: taintKeys[i%len(taintKeys)], nodes: []int{i}}
	// The victim's siblings keep off the nodes that will get the same taint.
	for next := i * replicas; len(w.nodes) < replicas; next++ {
		if node := next % l.nodes; node >= l.trialCount() || taintKeys[node%len(taintKeys)] != w.fears {
			w.nodes = append(w.nodes, node)
		}
	}
	return w
}

func (l layout) namespaces() []string {
	var namespaces []string
	for i := range l.workloadCount() {
		namespaces = append(namespaces, l.workload(i).namespace)
	}
	return slices.Compact(namespaces)
}

func nodeName(i int) string { return fmt.Sprintf("worker-%05d.pool-a.cluster.internal", i) }

func (w workload) templateHash() string { return digest(w.name)[:10] }

func (w workload) replicaSetName() string { return w.name + "-" + w.templateHash() }

func (w workload) podName(replica int) string {
	return fmt.Sprintf("%s-%s%d", w.replicaSetName(), digest(w.name)[10:14], replica)
}
