package main

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	changesPerSecond = 100
	changesPerPod    = 4
	// One in largeEvery replacements is of a pod of the large workload.
	largeEvery = 10
	// One in misplaceEvery successors lands on the next node, which gives the balancers work.
	// The number is prime, so that this happens to large and small workloads alike.
	misplaceEvery = 47
)

// churn replaces the pods outside the held pool, one after another.
type churn struct {
	*objectFactory
	roster   *roster
	small    []*deployed
	large    *deployed
	replaced int
}

func newChurn(a *trialRunner) *churn {
	c := &churn{objectFactory: a.objectFactory, roster: newRoster()}
	pool := a.layout.freeNodes()
	for i := a.layout.heldWorkloads(); i < a.layout.smallWorkloads(); i++ {
		c.small = append(c.small, c.roster.add(a.layout.workload(i), pool))
	}
	c.large = c.roster.add(a.layout.workload(a.layout.smallWorkloads()), pool)
	return c
}

// next returns the changes of the next replacement.
func (c *churn) next(mayMisplace bool) [changesPerPod]rig.Write {
	c.replaced++
	largeTurns := c.replaced / largeEvery
	smallTurns := c.replaced - largeTurns
	d := c.small[smallTurns%len(c.small)]
	replica := smallTurns / len(c.small) % replicas
	if c.replaced%largeEvery == 0 {
		d = c.large
		replica = largeTurns % len(d.nodes)
	}
	shift := 0
	if mayMisplace && c.replaced%misplaceEvery == 0 && d.constraint() != antiAffinity {
		shift = 1
	}
	return c.changesOf(c.roster.replace(d, replica, shift))
}

// changesOf returns the four changes of a replacement: a pod is deleted, and its successor is
// created, bound and started.
func (s *objectFactory) changesOf(next succession) [changesPerPod]rig.Write {
	_, owner := s.owners(next.workload)
	pending := s.pending(next.workload, owner, next.successor)
	pending.CreationTimestamp = metav1.Now()
	bound := pending.DeepCopy()
	bound.Spec.NodeName = nodeName(next.node)
	running := bound.DeepCopy()
	fillStatus(running, next.node)
	return [...]rig.Write{{Object: next.pod(owner, next.gone), Delete: true}, {Object: pending}, {Object: bound}, {Object: running}}
}

// runSteadily makes changesPerSecond changes a second until done is closed. It catches up after a delay.
func (c *churn) runSteadily(ctx context.Context, done <-chan struct{}) error {
	due := time.Now()
	for {
		for _, write := range c.next(true) {
			due = due.Add(time.Second / changesPerSecond)
			if err := pause(ctx, time.Until(due)); err != nil {
				return err
			}
			if err := c.store(ctx, write); err != nil {
				return err
			}
		}
		select {
		case <-done:
			return nil
		default:
		}
	}
}

// runAtFullSpeed makes about the given number of changes, as fast as etcd accepts them. Every pod keeps its node.
func (c *churn) runAtFullSpeed(ctx context.Context, changes int) error {
	for range changes / changesPerPod {
		writes := c.next(false)
		if err := c.store(ctx, writes[:]...); err != nil {
			return err
		}
	}
	return nil
}
