package main

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const bareWatcherFlag = "bare-watcher"

// watchAndEvict is the physical limit. It keeps no cache and checks nothing:
// the taint's value names the pod to evict.
func watchAndEvict(ctx context.Context, kubeconfig string) error {
	client, err := rig.NewClient(kubeconfig)
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().Watch(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	defer nodes.Stop()
	for event := range nodes.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return fmt.Errorf("the watch failed: %v", event.Object)
		}
		for _, taint := range node.Spec.Taints {
			if taint.Key != bareKey {
				continue
			}
			eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: taint.Value}}
			if err := client.CoreV1().Pods(trialNamespace).EvictV1(ctx, eviction); err != nil {
				return err
			}
		}
	}
	return errors.New("the watch ended")
}
