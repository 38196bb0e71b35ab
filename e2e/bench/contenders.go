package main

import (
	"context"
	"fmt"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// syncTimeout bounds waits that grow with the cluster.
const syncTimeout = 15 * time.Minute

const reflexPolicy = `apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
- name: bench
  pluginConfig:
  - name: DefaultEvictor
    args: {nodeFit: true}
  - name: RemovePodsViolatingNodeTaints
    args: {includedTaints: [` + reflexKey + `]}
  plugins:
    deschedule:
      enabled: [RemovePodsViolatingNodeTaints]
`

// contender is a running program that removes pods from nodes with its taint.
type contender struct {
	name      string
	key       string
	effect    corev1.TaintEffect
	user      string
	process   *rig.Process
	latencies latencies
}

// removes reports whether the request is this contender's eviction or deletion of a pod.
func (c *contender) removes(r rig.Request) bool {
	return r.User == c.user && (r.IsEviction() || r.Verb == "delete" && r.Resource == "pods")
}

// startReflex also returns the time from its start until it was ready.
func startReflex(ctx context.Context, cluster *rig.Cluster) (*contender, time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	reflex, err := cluster.StartReflex(ctx, rig.Launch{Args: []string{"run"}, Policy: reflexPolicy})
	if err != nil {
		return nil, 0, err
	}
	started := time.Now()
	if err := reflex.AwaitReady(ctx); err != nil {
		return nil, 0, err
	}
	return &contender{name: "Reflex", key: reflexKey, effect: corev1.TaintEffectNoSchedule, user: reflex.Account.User(), process: reflex.Process}, time.Since(started), nil
}

// startBareWatcher uses a ServiceAccount like Reflex's, so that both pay the
// same for authentication, authorization and flow control.
func startBareWatcher(ctx context.Context, cluster *rig.Cluster) (*contender, error) {
	const account rig.Account = "bare-watcher"
	rules, err := cluster.ReflexRules(ctx)
	if err != nil {
		return nil, err
	}
	if err := cluster.AddAccount(ctx, account, rules); err != nil {
		return nil, err
	}
	kubeconfig, err := cluster.KubeconfigFor(ctx, account)
	if err != nil {
		return nil, err
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	process, err := cluster.Spawn(self, []string{fmt.Sprintf("-%s=%s", bareWatcherFlag, kubeconfig)})
	return &contender{name: "Bare watcher", key: bareKey, effect: corev1.TaintEffectNoSchedule, user: account.User(), process: process}, err
}

func startNoExecuteController(cluster *rig.Cluster) (*contender, error) {
	// The first evicts nothing unless the second runs beside it.
	process, err := cluster.StartControllers("taint-eviction-controller", "node-lifecycle-controller")
	return &contender{name: "NoExecute controller", key: noExecuteKey, effect: corev1.TaintEffectNoExecute, user: rig.ControllerManager, process: process}, err
}
