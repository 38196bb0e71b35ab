package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	// settle lets start-up work and its garbage collection finish.
	settle = 5 * time.Second
	// trialGap keeps the benchmark itself off the CPU while a contender reacts,
	// and one trial's echoes out of the next.
	trialGap = 250 * time.Millisecond
)

type reactionReport struct {
	layout                  layout
	podBytes                int
	reflex, bare, noExecute *contender
	startToReady            time.Duration
	rest                    restReport
}

func (r *reactionReport) contenders() []*contender {
	return []*contender{r.reflex, r.bare, r.noExecute}
}

func measureReaction(ctx context.Context, s settings) error {
	return onCluster(ctx, s.layout, func(cluster *rig.Cluster) (err error) {
		r := reactionReport{layout: s.layout}
		// A read from the API server's pod cache waits until that is full, which is not Reflex's time.
		if r.podBytes, err = podSize(ctx, cluster); err != nil {
			return err
		}
		progress("Starting the contenders")
		if r.reflex, r.startToReady, err = startReflex(ctx, cluster); err != nil {
			return err
		}
		if r.bare, err = startBareWatcher(ctx, cluster); err != nil {
			return err
		}
		if r.noExecute, err = startNoExecuteController(cluster); err != nil {
			return err
		}
		progress("Tainting nodes")
		if err := runTrials(ctx, cluster, s.layout, r.contenders()); err != nil {
			return err
		}
		progress("Watching Reflex at rest")
		if r.rest, err = measureRest(ctx, cluster, r.reflex, s.rest); err != nil {
			return err
		}
		return r.print()
	})
}

// podSize returns a pod's size in protobuf.
func podSize(ctx context.Context, cluster *rig.Cluster) (size int, err error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	err = rig.Until(ctx, "the API server's pod cache", func(ctx context.Context) error {
		pods, err := cluster.Client.CoreV1().Pods(trialNamespace).List(ctx, metav1.ListOptions{ResourceVersion: "0"})
		if err != nil {
			return err
		}
		if len(pods.Items) == 0 {
			return fmt.Errorf("namespace %s has no pods", trialNamespace)
		}
		size = pods.Items[0].Size()
		return nil
	})
	return size, err
}

// runTrials lets the contenders take turns, so that any drift hits all alike.
func runTrials(ctx context.Context, cluster *rig.Cluster, l layout, contenders []*contender) error {
	firstTimed := warmUps * len(contenders)
	for i := range l.trialCount() {
		if i == firstTimed {
			if err := pause(ctx, settle); err != nil {
				return err
			}
		}
		trial := l.trial(i)
		c := contenders[slices.IndexFunc(contenders, func(c *contender) bool { return c.key == trial.key })]
		latency, err := runTrial(ctx, cluster, c, trial)
		if err != nil {
			return fmt.Errorf("%s: %w\n%s", c.name, err, c.process.Log())
		}
		if i >= firstTimed {
			c.latencies = append(c.latencies, latency)
		}
	}
	for _, c := range contenders {
		removals, err := cluster.Audit.Requests(c.removes)
		if err != nil {
			return err
		}
		// The NoExecute controller sometimes asks twice for a pod, so count pods and not requests.
		removed := sets.New[string]()
		for _, removal := range removals {
			removed.Insert(removal.Name)
		}
		if want := l.trials + warmUps; removed.Len() != want {
			return fmt.Errorf("%s removed %d pods in %d trials", c.name, removed.Len(), want)
		}
	}
	return nil
}

// runTrial returns the time from the taint's arrival at the API server to the removal's.
func runTrial(ctx context.Context, cluster *rig.Cluster, c *contender, t trial) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	patch := fmt.Appendf(nil, `{"spec":{"taints":[{"key":%q,"value":%q,"effect":%q}]}}`, t.key, t.victim, c.effect)
	if _, err := cluster.Client.CoreV1().Nodes().Patch(ctx, t.node, types.MergePatchType, patch, metav1.PatchOptions{}); err != nil {
		return 0, err
	}
	if err := pause(ctx, trialGap); err != nil {
		return 0, err
	}
	removals, err := cluster.Audit.Await(ctx, 1, func(r rig.Request) bool { return c.removes(r) && r.Name == t.victim })
	if err != nil {
		return 0, err
	}
	if !removals[0].Succeeded() {
		return 0, fmt.Errorf("the removal failed: %v", removals[0])
	}
	tainted, err := cluster.Audit.LastChange("nodes", t.node)
	return removals[0].Received.Sub(tainted), err
}
