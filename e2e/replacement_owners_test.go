package e2e

import (
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// ownedPod creates a pod for node "a", as its owner's controller would.
func (s *scene) ownedPod(name string, owner metav1.OwnerReference, options ...rig.DeploymentOption) *corev1.Pod {
	s.Helper()
	template := rig.Deployment(s.namespace, name, options...).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = name
	pod.OwnerReferences = []metav1.OwnerReference{owner}
	cluster.Steer(s.namespace, name, "a")
	_, err := cluster.Client.CoreV1().Pods(s.namespace).Create(s.Context(), pod, metav1.CreateOptions{})
	s.must(err)
	return s.awaitPod(name, "Ready", rig.IsReady)
}

// emptyFleet returns a reference to a new Fleet that has no pod.
func (s *scene) emptyFleet(name string) metav1.OwnerReference {
	s.Helper()
	pod := s.awaitPod(s.fleetPod(name, "unrelated", "true"), "Ready", rig.IsReady)
	s.must(cluster.Client.CoreV1().Pods(s.namespace).Delete(s.Context(), pod.Name,
		metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	return pod.OwnerReferences[0]
}

func TestPodsThatRunOnceAreLeftToFinish(t *testing.T) {
	s := newScene(t, "a", "b")
	account := s.defineFleets()
	runsOnce := rig.PodSpec(func(spec *corev1.PodSpec) { spec.RestartPolicy = corev1.RestartPolicyNever })
	large := rig.Requests("1200m", "128Mi")
	step := s.ownedPod("step", s.emptyFleet("workflow"), runsOnce, large)
	driver := s.awaitPod(s.pod("driver", "b"), "Ready", rig.IsReady)
	s.ownedPod("executor", *metav1.NewControllerRef(driver, corev1.SchemeGroupVersion.WithKind("Pod")), runsOnce, large)

	balancing := s.runAs(account, policyOf(lowNode), quickly)
	balancing.awaitHeld("WouldLoseWork", 0)
	balancing.awaitParked("WouldLoseWork", 2)
	_, err := balancing.Terminate(t.Context())
	s.must(err)

	s.retire("a")
	evacuating := s.runAs(account, policyOf(taints, rule{"RemoveFailedPods", "minPodLifetimeSeconds: 0"}))
	evacuating.awaitParked("WouldLoseWork", 2)
	s.wantEvicted()

	step.Status.Phase = corev1.PodFailed
	_, err = cluster.Client.CoreV1().Pods(s.namespace).UpdateStatus(t.Context(), step, metav1.UpdateOptions{})
	s.must(err)
	s.wantEvicted("step")
	_, err = evacuating.Terminate(t.Context())
	s.must(err)

	s.runAs(account, policyOf(rule{"PodLifeTime", "maxPodLifeTimeSeconds: 1, labelSelector: {matchLabels: {app: executor}}"}))
	s.wantEvicted("step", "executor")
}

func TestAPodThatAnOperatorCreatedWithANodeNameIsPinned(t *testing.T) {
	s := newScene(t, "a", "b")
	account := s.defineFleets()
	s.ownedPod("pinned", s.emptyFleet("pinning"), rig.PodSpec(func(spec *corev1.PodSpec) { spec.NodeName = "a" }))
	scheduled := s.fleetPod("scheduled", "unrelated", "true")
	r := s.runAs(account, policyOf(taints))

	s.retire("a")

	r.awaitHeld("Pinned", 1)
	s.wantEvicted(scheduled)
}

func TestADeploymentWithALongNameCanOptOut(t *testing.T) {
	s := newScene(t, "a", "b")
	deploy := func(app string, options ...rig.DeploymentOption) string {
		longName := func(d *appsv1.Deployment) { d.Name = app + strings.Repeat("x", 250-len(app)) }
		cluster.Steer(s.namespace, app, "a")
		return s.replicas(app, nil, append(options, longName)...)[0]
	}
	deploy("out", rig.Annotation(rig.EvictAnnotation, "false"))
	control := deploy("control")
	r := s.run(policyOf(taints))

	s.retire("a")

	r.awaitHeld("OptedOut", 1)
	s.wantEvicted(control)
}

func TestANamespaceCanOptOut(t *testing.T) {
	s := newScene(t, "a", "b")
	pod := s.pod("web", "a")
	s.kubectl("annotate", "namespace", s.namespace, rig.EvictAnnotation+"=false")
	r := s.run(policyOf(taints))

	s.retire("a")
	r.awaitHeld("OptedOut", 0)

	s.kubectl("annotate", "namespace", s.namespace, rig.EvictAnnotation+"-")
	s.wantEvicted(pod)
}
