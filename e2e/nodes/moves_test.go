//go:build nodes && linux

package nodes

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/model"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func TestAPodInARealCrashLoopIsReplaced(t *testing.T) {
	s := newScene(t)
	s.install(`
deschedulerPolicy:
  profiles:
  - name: nodes
    pluginConfig: [{name: RemovePodsHavingTooManyRestarts, args: {podRestartThreshold: 2}}]
    plugins: {deschedule: {enabled: [RemovePodsHavingTooManyRestarts]}}
`)
	s.deploy(s.server("healthy", readyAtOnce, stopAtOnce), "a")

	cluster.Steer(s.namespace, "crashing", "a", "b")
	deployments := cluster.Client.AppsV1().Deployments(s.namespace)
	_, err := deployments.Create(s.ctx, s.server("crashing", crashOnlyOnA, stopAtOnce), metav1.CreateOptions{})
	s.must(err)
	victim := s.awaitPod("crashing", "on node a", func(pod corev1.Pod) bool { return pod.Spec.NodeName == "a" })

	s.awaitMoved("crashing", "a")
	s.awaitLeaderMetric("reflex_move_outcomes_total", model.LabelSet{"outcome": "landed"}, 1)
	s.wantEvicted(victim)
	event, err := cluster.AwaitDescheduled(s.ctx, s.namespace, victim.Name)
	s.must(err)
	if !strings.Contains(event.Note, "restarted 2 times") {
		t.Errorf("the pod should go at its second restart, but the Event says %q", event.Note)
	}
}

func TestASurgeUnderTrafficFailsNoRequest(t *testing.T) {
	s := newScene(t)
	s.install(taintPolicy, "--set=rbac.surge=true")
	surge := rig.Annotation("reflex.descheduler.io/eviction-policy", "Surge")
	surgedPod := s.deploy(s.server("surged", readyOnlyOnA, stopAfterDraining, surge), "a")[0]
	// The control is the same server under a plain eviction, which shows that the traffic notices an outage.
	evictedPod := s.deploy(s.server("evicted", readyOnlyOnA, stopAfterDraining), "a")[0]
	cluster.Steer(s.namespace, "surged", "b")
	surged := s.startTraffic("surged")
	evicted := s.startTraffic("evicted")

	s.retire("a")
	surgedReplacement := s.awaitPod("surged", "that is starting", isRunningButNotReady)
	evictedReplacement := s.awaitPod("evicted", "that is starting", isRunningButNotReady)
	s.awaitRequests(surged)
	s.awaitRequests(evicted)
	s.wantEvicted(evictedPod)

	s.tell(surgedReplacement, "ready")
	s.tell(evictedReplacement, "ready")
	s.awaitMoved("surged", "a")
	s.wantEvicted(evictedPod, surgedPod)
	s.awaitRequests(surged)
	surged.stop()
	evicted.stop()

	t.Logf("%d of %d requests failed in the surge, and %d of %d in the plain eviction",
		len(surged.failures), surged.sent(), len(evicted.failures), evicted.sent())
	if len(surged.failures) > 0 {
		t.Errorf("the first request to fail in the surge: %v", surged.failures[0])
	}
	if surged.answers["a"] == 0 || surged.answers["b"] == 0 {
		t.Errorf("both pods should have answered, but the answers by node are %v", surged.answers)
	}
	if !slices.ContainsFunc(evicted.failures, func(err error) bool { return errors.Is(err, errNoEndpoint) }) {
		t.Error("the traffic did not notice the outage of the plain eviction")
	}
}

// A StatefulSet makes a pod again only once the old one's containers have ended.
func TestASlowTerminationHoldsBackTheNextMove(t *testing.T) {
	s := newScene(t)
	s.install(taintPolicy)
	server := s.server("db", readyAtOnce, stopWhenTold).Spec
	cluster.Steer(s.namespace, "db", "a", "a")
	_, err := cluster.Client.AppsV1().StatefulSets(s.namespace).Create(s.ctx, &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: "db"},
		Spec: appsv1.StatefulSetSpec{
			Replicas:            new(int32(2)),
			Selector:            server.Selector,
			Template:            server.Template,
			PodManagementPolicy: appsv1.ParallelPodManagement,
		},
	}, metav1.CreateOptions{})
	s.must(err)
	awaitReadyReplicas := func() {
		s.kubectl("wait", "statefulset/db", "--namespace="+s.namespace, "--for=jsonpath={.status.readyReplicas}=2", "--timeout=-1s")
	}
	awaitReadyReplicas()
	onNodeA := model.LabelSet{"node": "a"}

	s.retire("a")
	first := s.awaitPod("db", "that is terminating", isTerminating)
	s.awaitAnswer(first, "/stopping")
	s.awaitOneBlockedMove("Paced")
	s.awaitLeaderMetric("reflex_evacuation_remaining_pods", onNodeA, 2)
	s.wantEvicted(first)

	s.tell(first, "stop")
	second := s.awaitPod("db", "that is next", func(pod corev1.Pod) bool { return isTerminating(pod) && pod.UID != first.UID })
	pods, err := cluster.Pods(s.ctx, s.namespace, "db")
	s.must(err)
	if !slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.Spec.NodeName != "a" && rig.IsReady(&pod) }) {
		t.Errorf("%s was evicted before %s was Ready again", second.Name, first.Name)
	}
	s.awaitAnswer(second, "/stopping")
	s.awaitLeaderMetric("reflex_evacuation_remaining_pods", onNodeA, 1)

	s.tell(second, "stop")
	s.awaitLeaderMetric("reflex_move_outcomes_total", model.LabelSet{"outcome": "landed"}, 2)
	s.awaitLeaderMetric("reflex_evacuation_remaining_pods", onNodeA, 0)
	s.wantEvicted(first, second)
}
