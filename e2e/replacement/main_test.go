// Package replacement_test compares the model of the replacement with what the real controllers and
// the API server's admission plugins do after a real eviction.
package replacement_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	// poolLabel keeps a DaemonSet to a node of its own, and all other pods to sharedNode.
	poolLabel     = "pool"
	sharedNode    = "shared"
	priorityClass = "important"
)

var controlPlane *rig.Cluster

func TestMain(m *testing.M) {
	err := runOnCluster(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runOnCluster(m *testing.M) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	controlPlane, err = rig.Start(ctx, rig.Options{
		Scheduler:   true,
		Kubelets:    true,
		Controllers: []string{"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "resourcequota"},
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, controlPlane.Stop()) }()

	// Each scenario decides when its terminating pods stop.
	controlPlane.Kubelets.Set(rig.Behavior{StopDelay: time.Hour, Unready: failsItsProbe})
	node := rig.Node(sharedNode, rig.Label(poolLabel, sharedNode), rig.Size("100000", "100Ti"), rig.MaxPods(100000))
	node.Status.Allocatable[markerResource] = node.Status.Allocatable["memory"]
	err = controlPlane.AddNode(ctx, node)
	if err != nil {
		return err
	}
	class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: priorityClass}, Value: 1}
	_, err = controlPlane.Client.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{})
	if err != nil {
		return err
	}

	finished := make(chan int)
	go func() { finished <- m.Run() }()
	select {
	case <-finished:
		return nil // The test binary exits with m.Run's code.
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
