package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	poolEvery = 10 * time.Second
	// poolsAtATime lets a pool last for a minute, which is twice what it takes to find a node hot.
	poolsAtATime = 6
	// These are measured loads, in percent of the CPU.
	hotLoad, usualLoad = 90, 20
)

// poolShape describes two nodes, and one rule's reason to move a pod from the first to the second. Each pod asks for one CPU.
// The first node has one pod more: EvenPodCount would veto the move if it had fewer, and make the move itself if it had more.
type poolShape struct {
	cpus, pods [2]int
	// hot makes the first node hot.
	hot bool
	// mayEmpty opens the nodes to Consolidate.
	mayEmpty bool
	// waitingCPUs, unless 0, is what a Pending pod asks for.
	waitingCPUs int
}

var poolShapes = []poolShape{
	{cpus: [2]int{4, 8}, pods: [2]int{2, 1}, hot: true},
	{cpus: [2]int{16, 4}, pods: [2]int{1, 0}, mayEmpty: true},
	{cpus: [2]int{4, 2}, pods: [2]int{2, 1}, waitingCPUs: 3},
}

// passingPool is tainted, so that only its own pods run there, and the steering taints stay off the trials' nodes.
type passingPool struct {
	poolShape
	name      string
	nodes     []int
	workloads []workload
	waiting   *workload
}

// passingPools adds and removes pools, which gives ReduceHighLoadNode, Consolidate and MakeRoom moves to make.
type passingPools struct {
	runner *trialRunner
	roster *roster
	added  int

	mu      sync.Mutex
	present []*passingPool
}

// turnOver adds a pool, and removes the oldest if there are enough.
func (p *passingPools) turnOver(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	pool := p.newPool()
	p.present = append(p.present, pool)
	err := p.add(ctx, pool)
	if err != nil || len(p.present) <= poolsAtATime {
		return err
	}
	oldest := p.present[0]
	p.present = p.present[1:]
	return p.remove(ctx, oldest)
}

func (p *passingPools) newPool() *passingPool {
	pool := &passingPool{poolShape: poolShapes[p.added%len(poolShapes)], name: fmt.Sprint("passing-", p.added)}
	p.added++
	newWorkload := func(name string, node, cpus int) workload {
		return workload{namespace: trialNamespace, name: pool.name + "-" + name, pool: pool.name, cpus: cpus, nodes: []int{node}}
	}
	for _, pods := range pool.pods {
		node := p.runner.nextNode
		p.runner.nextNode++
		pool.nodes = append(pool.nodes, node)
		for range pods {
			pool.workloads = append(pool.workloads, newWorkload(fmt.Sprint(len(pool.workloads)), node, 1))
		}
	}
	if pool.waitingCPUs > 0 {
		pool.waiting = new(newWorkload("waiting", pool.nodes[0], pool.waitingCPUs))
	}
	return pool
}

func (p *passingPools) add(ctx context.Context, pool *passingPool) error {
	// Reflex leaves a node alone if it has just received a pod, and a Pending pod if it has just been refused.
	longAgo := metav1.NewTime(time.Now().Add(-time.Hour))
	for i, number := range pool.nodes {
		node := realisticNode(number)
		rig.Size(fmt.Sprint(pool.cpus[i]), fmt.Sprint(4*pool.cpus[i], "Gi"))(node)
		rig.Label(poolLabel, pool.name)(node)
		rig.Taint(poolLabel, pool.name)(node)
		node.Annotations["cluster-autoscaler.kubernetes.io/scale-down-disabled"] = fmt.Sprint(!pool.mayEmpty)
		if err := p.runner.cluster.AddNode(ctx, node); err != nil {
			return err
		}
	}
	var writes []rig.Write
	for _, w := range pool.workloads {
		p.roster.add(w, pool.nodes)
		deployment, replicaSet := p.runner.owners(w)
		pod := p.runner.running(w, replicaSet, 0)
		backdate(pod, longAgo)
		writes = append(writes, rig.Write{Object: deployment}, rig.Write{Object: replicaSet}, rig.Write{Object: pod})
	}
	if pool.waiting != nil {
		deployment, replicaSet := p.runner.owners(*pool.waiting)
		pod := p.runner.pending(*pool.waiting, replicaSet, 0)
		refusal := corev1.PodCondition{Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable}
		pod.Status.Conditions = []corev1.PodCondition{refusal}
		backdate(pod, longAgo)
		writes = append(writes, rig.Write{Object: deployment}, rig.Write{Object: replicaSet}, rig.Write{Object: pod})
	}
	return p.runner.store(ctx, writes...)
}

func backdate(pod *corev1.Pod, to metav1.Time) {
	pod.CreationTimestamp = to
	if pod.Status.StartTime != nil {
		pod.Status.StartTime = &to
	}
	for i := range pod.Status.Conditions {
		pod.Status.Conditions[i].LastTransitionTime = to
	}
}

// bindWaiting starts the named pool's Pending pod, if it has one. One eviction in the pool makes room for it.
func (p *passingPools) bindWaiting(ctx context.Context, name string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.present, func(pool *passingPool) bool { return pool.name == name && pool.waiting != nil })
	if i < 0 {
		return nil
	}
	pool := p.present[i]
	w := *pool.waiting
	pool.waiting = nil
	pool.workloads = append(pool.workloads, w)
	p.roster.add(w, pool.nodes)
	return p.runner.add(ctx, w)
}

func (p *passingPools) remove(ctx context.Context, pool *passingPool) error {
	var writes []rig.Write
	for _, w := range pool.workloads {
		deployment, replicaSet := p.runner.owners(w)
		writes = append(writes, rig.Write{Object: deployment, Delete: true}, rig.Write{Object: replicaSet, Delete: true})
		for _, number := range p.roster.remove(w) {
			writes = append(writes, rig.Write{Object: w.pod(replicaSet, number), Delete: true})
		}
	}
	if err := p.runner.store(ctx, writes...); err != nil {
		return err
	}
	if pool.waiting != nil {
		if err := p.runner.remove(ctx, *pool.waiting); err != nil {
			return err
		}
	}
	for _, node := range pool.nodes {
		if err := p.runner.cluster.Client.CoreV1().Nodes().Delete(ctx, nodeName(node), metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// cpuLoad returns the measured load of the layout's nodes and of the pools' nodes.
func (p *passingPools) cpuLoad() map[string]float64 {
	load := map[string]float64{}
	for node := range p.runner.layout.nodes {
		load[nodeName(node)] = usualLoad
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, pool := range p.present {
		for _, node := range pool.nodes {
			load[nodeName(node)] = usualLoad
		}
		if pool.hot {
			load[nodeName(pool.nodes[0])] = hotLoad
		}
	}
	return load
}
