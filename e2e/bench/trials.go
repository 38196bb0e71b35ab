package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	// settleTime is long enough for new objects to reach every watcher.
	settleTime = 5 * time.Second
	// trialGap keeps the benchmark itself off the CPU while a contender reacts,
	// and keeps the events of one trial out of the next.
	trialGap = 250 * time.Millisecond
	// warmUps are untimed trials. They show that a contender is synced and connected.
	warmUps = 2
	// maxRound bounds a contender's trials in one round. Victims get no replacement, so Reflex's brake would
	// hold back the next taint's if a round lasted for five minutes.
	maxRound = 110
)

// trial is one timed taint. The victims are the only pods on the node that do not tolerate it.
type trial struct {
	node    int
	taint   corev1.Taint
	victims []workload
}

// trialRunner sets trials up and times them.
type trialRunner struct {
	*objectFactory
	layout  layout
	victims int
	// nextNode numbers the nodes that are added to the layout's.
	nextNode int
}

func (a *trialRunner) newTrial(ctx context.Context, taint corev1.Taint, node, victims int) (trial, error) {
	t := trial{node: node, taint: taint}
	for range victims {
		a.victims++
		t.victims = append(t.victims, workload{
			namespace:      trialNamespace,
			name:           fmt.Sprintf("victim-%05d", a.victims),
			untoleratedKey: taint.Key,
			timed:          true,
			nodes:          []int{node},
		})
	}
	return t, a.add(ctx, t.victims...)
}

func (t trial) pods() (names []string) {
	for _, victim := range t.victims {
		names = append(names, victim.podName(0))
	}
	return names
}

func patchNode(ctx context.Context, cluster *rig.Cluster, node int, patch string, subresources ...string) error {
	nodes := cluster.Client.CoreV1().Nodes()
	_, err := nodes.Patch(ctx, nodeName(node), types.MergePatchType, []byte(patch), metav1.PatchOptions{}, subresources...)
	return err
}

func (a *trialRunner) taint(ctx context.Context, t trial) error {
	return patchNode(ctx, a.cluster, t.node, fmt.Sprintf(`{"metadata":{"annotations":{%q:%q}},"spec":{"taints":[{"key":%q,"effect":%q}]}}`,
		victimsAnnotation, strings.Join(t.pods(), ","), t.taint.Key, t.taint.Effect))
}

// clear removes the victims, as a kubelet would, and then the taint.
func (a *trialRunner) clear(ctx context.Context, t trial) error {
	if err := a.remove(ctx, t.victims...); err != nil {
		return err
	}
	return patchNode(ctx, a.cluster, t.node, `{"spec":{"taints":null}}`)
}

// lastRemoval waits for all of a trial's removals, and returns when the last reached the API server.
func (a *trialRunner) lastRemoval(ctx context.Context, c *contender, t trial) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	pods := t.pods()
	removals, err := a.cluster.Audit.Await(c.WhileAlive(ctx), len(pods), func(r rig.Request) bool {
		return c.removes(r) && r.Succeeded() && slices.Contains(pods, r.Name)
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("%s: %w\n%s", c.name, err, c.LogTail())
	}
	return removals[len(pods)-1].Received, nil
}

// run returns the time from the taint's arrival at the API server to the last removal's.
func (a *trialRunner) run(ctx context.Context, c *contender, t trial, gap time.Duration) (time.Duration, error) {
	if err := a.taint(ctx, t); err != nil {
		return 0, err
	}
	if err := pause(ctx, gap); err != nil {
		return 0, err
	}
	removed, err := a.lastRemoval(ctx, c, t)
	if err != nil {
		return 0, err
	}
	tainted, err := a.cluster.Audit.LastChange("nodes", nodeName(t.node))
	return removed.Sub(tainted), err
}

// race runs the trials. The contenders take turns, so that any drift in the machine's speed
// affects them all equally.
func (a *trialRunner) race(ctx context.Context, contenders []*contender, trials []trial, gap time.Duration) ([]latencies, error) {
	if err := pause(ctx, settleTime); err != nil {
		return nil, err
	}
	results := make([]latencies, len(contenders))
	for i, t := range trials {
		turn := i % len(contenders)
		latency, err := a.run(ctx, contenders[turn], t, gap)
		if err != nil {
			return nil, err
		}
		results[turn] = append(results[turn], latency)
	}
	for i, t := range trials {
		if err := errors.Join(a.checkNoInterference(contenders[i%len(contenders)], t), a.clear(ctx, t)); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (a *trialRunner) checkNoInterference(c *contender, t trial) error {
	pods := t.pods()
	others, err := a.cluster.Audit.Requests(func(r rig.Request) bool {
		return r.IsEviction() && r.User != c.user && slices.Contains(pods, r.Name)
	})
	if err == nil && len(others) > 0 {
		err = fmt.Errorf("%s interfered with a trial of %s: %v", others[0].User, c.name, others[0])
	}
	return err
}

// singles times taints that each remove one pod. That may take several rounds.
func (a *trialRunner) singles(ctx context.Context, count int, contenders ...*contender) ([]latencies, error) {
	nodes := a.layout.trialNodes()
	all := make([]latencies, len(contenders))
	perRound := min(maxRound, len(nodes)/len(contenders))
	for left := count + warmUps; left > 0; left -= perRound {
		trials := make([]trial, min(left, perRound)*len(contenders))
		for i := range trials {
			var err error
			trials[i], err = a.newTrial(ctx, contenders[i%len(contenders)].taint, nodes[i*len(nodes)/len(trials)], 1)
			if err != nil {
				return nil, err
			}
		}
		round, err := a.race(ctx, contenders, trials, trialGap)
		if err != nil {
			return nil, err
		}
		for i := range all {
			all[i] = append(all[i], round[i]...)
		}
	}
	for i := range all {
		all[i] = all[i][warmUps:]
	}
	return all, nil
}

const (
	burstPods   = 100
	burstRounds = 7
	burstGap    = 3 * time.Second
)

// bursts times taints that each empty a node of burstPods workloads.
func (a *trialRunner) bursts(ctx context.Context, contenders ...*contender) ([]latencies, error) {
	trials := make([]trial, burstRounds*len(contenders))
	for i := range trials {
		err := a.cluster.AddNode(ctx, cordonedNode(a.nextNode))
		if err != nil {
			return nil, err
		}
		trials[i], err = a.newTrial(ctx, contenders[i%len(contenders)].taint, a.nextNode, burstPods)
		if err != nil {
			return nil, err
		}
		a.nextNode++
	}
	results, err := a.race(ctx, contenders, trials, burstGap)
	for i := 0; i < len(trials) && err == nil; i++ {
		err = a.cluster.Client.CoreV1().Nodes().Delete(ctx, nodeName(trials[i].node), metav1.DeleteOptions{})
	}
	return results, err
}
