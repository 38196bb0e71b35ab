package main

import (
	"context"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// statusPeriod is the kubelet's default nodeStatusReportFrequency.
const statusPeriod = 5 * time.Minute

// newHeartbeats returns a task in which the layout's nodes take turns to report their status.
func newHeartbeats(a *trialRunner) (task, error) {
	// The updates need a user of their own, because a trial is timed from Admin's last write to its node.
	kubeconfig, err := a.cluster.KubeletKubeconfig()
	if err != nil {
		return nil, err
	}
	client, err := rig.NewClient(kubeconfig)
	if err != nil {
		return nil, err
	}
	node := 0
	return every(statusPeriod/time.Duration(a.layout.nodes), func(ctx context.Context) error {
		node = (node + 1) % a.layout.nodes
		a.changes.Add(1)
		return rig.SendHeartbeat(ctx, client, nodeName(node))
	}), nil
}
