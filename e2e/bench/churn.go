package main

import (
	"context"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	changesPerSecond = 100
	// shrinkEvery is how often balancing gets another node to relieve.
	shrinkEvery = 5 * time.Second
	emptyNodes  = 10
)

// churn replaces the pods outside the held pool, one after another.
type churn struct {
	*stamp
	layout   layout
	replaced int
}

// next returns the four changes of a replacement: a pod is deleted, and its successor is
// created, bound and started.
func (c *churn) next() [4]rig.Write {
	workloads := c.layout.workloadCount() - c.layout.heldWorkloads()
	w, number := c.layout.workload(c.layout.heldWorkloads()+c.replaced%workloads), c.replaced/workloads
	c.replaced++
	_, owner := c.owners(w)
	node := w.nodes[number%replicas]
	pending := c.pending(w, owner, number+replicas)
	bound := pending.DeepCopy()
	bound.Spec.NodeName = nodeName(node)
	running := bound.DeepCopy()
	fillStatus(running, node)
	return [4]rig.Write{{Object: w.pod(owner, number), Delete: true}, {Object: pending}, {Object: bound}, {Object: running}}
}

// steadily makes changesPerSecond until ctx ends. It catches up after a hold-up.
func (c *churn) steadily(ctx context.Context) error {
	for due := time.Now(); ; {
		for _, write := range c.next() {
			due = due.Add(time.Second / changesPerSecond)
			if err := pause(ctx, time.Until(due)); err != nil {
				return err
			}
			if err := c.cluster.Store(ctx, write); err != nil {
				return err
			}
		}
	}
}

// atOnce makes about so many changes, as fast as etcd takes them.
func (c *churn) atOnce(ctx context.Context, changes int) error {
	const together = 25
	for range changes / (4 * together) {
		var steps [4][]rig.Write
		for range together {
			for step, write := range c.next() {
				steps[step] = append(steps[step], write)
			}
		}
		for _, writes := range steps {
			if err := c.cluster.Store(ctx, writes...); err != nil {
				return err
			}
		}
	}
	return nil
}

// unbalance adds empty nodes, and then puts one node after another over the policy's target
// by taking CPUs from it, until ctx ends.
func (c *churn) unbalance(ctx context.Context, firstNew int) error {
	for node := range emptyNodes {
		if err := c.cluster.AddNode(ctx, lifeSizedNode(firstNew+node)); err != nil {
			return err
		}
	}
	_, toShrink := c.layout.freeNodes()
	for _, node := range toShrink {
		if err := patchNode(ctx, c.cluster, node, `{"status":{"allocatable":{"cpu":"12"}}}`, "status"); err != nil {
			return err
		}
		if err := pause(ctx, shrinkEvery); err != nil {
			return err
		}
	}
	return nil
}
