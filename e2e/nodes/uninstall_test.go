//go:build nodes && linux

package nodes

import (
	"context"
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestAnUninstallLeavesNoTaintAndNoReleasedPod(t *testing.T) {
	s := newScene(t)
	// Emptying node a taints it, and starts a surge that cannot end, as the replacement never gets Ready.
	// Node b is empty already, and gets the taint that outlives a mere shutdown.
	victim := s.deploy(s.server("web", readyOnlyOnA, stopAtOnce), "a")[0]
	s.install(`
rbac: {steering: true, surge: true}
deschedulerPolicy:
  profiles:
  - name: nodes
    pluginConfig:
    - {name: DefaultEvictor, args: {evictionPolicy: Surge}}
    - {name: Consolidate, args: {settleTime: 0s}}
    plugins: {balance: {enabled: [Consolidate]}}
`)
	s.awaitPod("web", "that is released", isReleased)
	s.awaitPod("web", "that is starting", isRunningButNotReady)
	s.awaitTaint("a status-taint.cluster-autoscaler.kubernetes.io/reflex-emptying")
	s.awaitTaint("b reflex.descheduler.io/emptied")

	s.uninstall()

	if taints := s.taints(); len(taints) > 0 {
		t.Errorf("these taints are left: %v", taints)
	}
	pod, err := cluster.Client.CoreV1().Pods(s.namespace).Get(s.ctx, victim.Name, metav1.GetOptions{})
	s.must(err)
	if isReleased(*pod) {
		t.Fatalf("pod %s is still released: %v", pod.Name, pod.Annotations)
	}
	if survivor := s.awaitMoved("web")[0]; survivor.UID != victim.UID {
		t.Errorf("pod %s should have stayed, but %s runs", victim.Name, survivor.Name)
	}
	s.wantEvicted()
}

// isReleased reports whether a surge has taken the pod out of its ReplicaSet.
func isReleased(pod corev1.Pod) bool {
	_, marked := pod.Annotations["reflex.descheduler.io/surge"]
	return marked || pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == ""
}

// taints lists every taint in the cluster, as "node key".
func (s *scene) taints() []string {
	s.Helper()
	nodes, err := cluster.Client.CoreV1().Nodes().List(s.ctx, metav1.ListOptions{})
	s.must(err)
	var taints []string
	for _, node := range nodes.Items {
		for _, taint := range node.Spec.Taints {
			taints = append(taints, node.Name+" "+taint.Key)
		}
	}
	return taints
}

func (s *scene) awaitTaint(want string) {
	s.Helper()
	s.until("the taint "+want, func(context.Context) error {
		if taints := s.taints(); !slices.Contains(taints, want) {
			return fmt.Errorf("there are %v", taints)
		}
		return nil
	})
}
