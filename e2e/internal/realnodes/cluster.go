//go:build linux

// Package realnodes adds real kubelets, with containerd and runc, to the rig's control plane.
//
// Everything runs in a sandbox that cannot change the machine or reach its network; see InSandbox.
// That has a price. Resource limits are not enforced, no image can be pulled, and there is no DNS
// and no kube-proxy, so traffic for a Service has to go to the addresses in its EndpointSlices.
package realnodes

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// NodeNames are the nodes of the cluster.
var NodeNames = []string{"a", "b", "c"}

// Cluster is a control plane with real nodes. It ends with the sandbox.
type Cluster struct {
	*rig.Cluster
	nodes []*node
}

// Start brings up the control plane and the nodes, and waits until they take pods. Each node gets
// BusyboxImage, and each of the archives that `make image` wrote as ReflexRepository:VERSION.
func Start(ctx context.Context, reflexImages ...string) (*Cluster, error) {
	if !insideSandbox() {
		return nil, errors.New("real nodes would change the machine: start them through realnodes.InSandbox")
	}
	programs, err := findPrograms()
	if err != nil {
		return nil, err
	}
	if err := createBridge(ctx, programs); err != nil {
		return nil, err
	}
	busyboxImage, err := writeBusyboxImage(programs.path("busybox"))
	if err != nil {
		return nil, err
	}
	controlPlane, err := rig.Start(ctx, rig.Options{
		Scheduler:   true,
		Controllers: []string{"*"},
		RealNodes:   &rig.NodeNetwork{APIServer: apiServerAddress, Services: nodeSubnet},
	})
	if err != nil {
		return nil, err
	}

	c := &Cluster{Cluster: controlPlane}
	for i, name := range NodeNames {
		created, err := createNode(ctx, name, i+1, programs)
		if err != nil {
			return nil, fmt.Errorf("creating node %s: %w", name, err)
		}
		c.nodes = append(c.nodes, created)
	}
	images := append([]string{busyboxImage}, reflexImages...)
	var starting errgroup.Group
	for _, n := range c.nodes {
		starting.Go(func() error { return c.startNode(ctx, n, images) })
	}
	return c, starting.Wait()
}

func (c *Cluster) startNode(ctx context.Context, n *node, images []string) error {
	if err := n.startContainerd(ctx, c.Cluster, images); err != nil {
		return fmt.Errorf("starting containerd on node %s: %w", n.name, err)
	}
	if err := n.startKubelet(c.Cluster); err != nil {
		return fmt.Errorf("starting the kubelet on node %s: %w", n.name, err)
	}
	err := rig.Until(n.kubelet.WhileAlive(ctx), "node "+n.name+" to take pods", func(ctx context.Context) error {
		return c.takesPods(ctx, n.name)
	})
	if err != nil {
		return fmt.Errorf("%w\n%s", err, n.kubelet.LogTail())
	}
	return nil
}

func (c *Cluster) takesPods(ctx context.Context, name string) error {
	registered, err := c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	if len(registered.Spec.Taints) > 0 {
		return fmt.Errorf("it has the taints %v", registered.Spec.Taints)
	}
	for _, condition := range registered.Status.Conditions {
		if condition.Type == corev1.NodeReady && condition.Status == corev1.ConditionTrue {
			return nil
		}
	}
	return fmt.Errorf("its conditions are %v", registered.Status.Conditions)
}

// NodeLogs returns the end of each kubelet's and containerd's log, for a test that has failed.
func (c *Cluster) NodeLogs() string {
	var logs string
	for _, n := range c.nodes {
		logs += fmt.Sprintf("kubelet on %s:\n%s\n", n.name, n.kubelet.LogTail())
		logs += fmt.Sprintf("containerd on %s:\n%s\n", n.name, n.containerd.LogTail())
	}
	return logs
}
