package e2e

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func TestASecondReflexLeavesTheSurgeOfTheFirstAlone(t *testing.T) {
	s, old, fewestReady := surgeScene(t)
	s.addNode("c")
	crashing := s.pod("crashing", "c")
	account := s.account(append(s.reflexRules(),
		rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"pods"}, Verbs: []string{"patch"}},
		rbacv1.PolicyRule{
			APIGroups: []string{""},
			Resources: []string{"configmaps"},
			Verbs:     []string{"get", "list", "watch", "create", "update"},
		},
	)...)
	const secondState = "second-state"
	s.cleanUp(func(ctx context.Context) error {
		return cluster.Client.CoreV1().ConfigMaps(rig.ReflexNamespace).Delete(ctx, secondState, metav1.DeleteOptions{})
	})
	neverStart(old, crashing)
	s.run(using("evictionPolicy: Surge"))
	s.retire("a")
	s.awaitPod(old, "released", released)

	// The second one starts, does some work of its own, and stops, which ends its own surges.
	second := s.runAs(account, policyOf(rule{restartsRule, "podRestartThreshold: 3"}), "--state-configmap="+secondState)
	s.restart(crashing, 3, s.began)
	s.wantEvicted(crashing)
	_, err := second.Terminate(t.Context())
	s.must(err)
	if touched := s.requests(func(r rig.Request) bool { return r.User == account.User() && r.Name == old }); len(touched) > 0 {
		t.Fatalf("the second Reflex touched the released pod: %v", touched)
	}

	cluster.Kubelets.Set(rig.Behavior{})
	s.awaitMoved("web", "a")
	s.wantEvicted(crashing, old)
	if fewestReady() != 1 {
		t.Error("there was downtime")
	}
}

func TestTheOnlyReadyPodStaysWhenItsDeploymentIsOrphanedInMidSurge(t *testing.T) {
	s := newScene(t, "a", "b", "c")
	s.runController("garbagecollector")
	s.grant("patch")
	old := s.pod("web", "a")
	control := s.pod("control", "c")
	cluster.Steer(s.namespace, "web", "b")
	cluster.Kubelets.Set(rig.Behavior{Unready: func(pod *corev1.Pod) bool {
		return pod.Labels[rig.AppLabel] == "web" && pod.Name != old
	}})
	s.run(using("evictionPolicy: Surge"))
	s.retire("a")
	s.awaitPod(old, "released", released)

	// kubectl returns once the garbage collector has orphaned the dependents and let the Deployment go.
	s.kubectl("delete", "--namespace", s.namespace, "deployment/web", "--cascade=orphan")

	// A whole later surge shows that Reflex has dealt with the deletion.
	s.retire("c")
	s.awaitMoved("control", "c")
	s.wantEvicted(control)
	s.awaitPod(old, "Ready", func(pod *corev1.Pod) bool { return rig.IsReady(pod) && pod.DeletionTimestamp == nil })
}
