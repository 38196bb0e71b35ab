package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// failProbes makes the named pods unready, as long as they are on the node.
func (s *scene) failProbes(node string, pods ...string) {
	s.Helper()
	cluster.Kubelets.Set(rig.Behavior{Unready: func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == node && slices.Contains(pods, pod.Name)
	}})
	for _, name := range pods {
		s.awaitPod(name, "unready", func(pod *corev1.Pod) bool { return !rig.IsReady(pod) })
	}
}

func TestAnOrderedStatefulSetKeepsAPodThatItWouldNotCreateAgain(t *testing.T) {
	s := newScene(t, "a", "b")
	s.database([]string{"b", "b", "a"}, nil)
	s.failProbes("b", "db-0")
	r := s.run(policyOf(taints))

	s.retire("a")
	r.awaitHeld("NoReplacement", 0)
	r.awaitLog("before db-0 is available")

	cluster.Kubelets.Set(rig.Behavior{})
	s.awaitReadyOn("db", "b", "b", "b")
	s.wantEvicted("db-2")
}

func TestAParallelStatefulSetMovesAPodPastAnUnreadyOne(t *testing.T) {
	s := newScene(t, "a", "b")
	pods := s.database([]string{"b", "a"}, func(spec *appsv1.StatefulSetSpec) {
		spec.PodManagementPolicy = appsv1.ParallelPodManagement
	})
	if pods[1].Spec.NodeName != "a" {
		t.Fatal("db-1 was scheduled before db-0")
	}
	s.failProbes("b", "db-0")
	s.run(policyOf(taints))

	s.retire("a")

	s.wantEvicted("db-1")
	s.awaitPod("db-1", "Ready on b", func(pod *corev1.Pod) bool { return pod.Spec.NodeName == "b" && rig.IsReady(pod) })
}

func TestCrashingPodsOfAnOrderedStatefulSetDoNotWaitForEachOther(t *testing.T) {
	s := newScene(t, "a", "b")
	s.database([]string{"a", "a", "b"}, nil)
	s.failProbes("a", "db-0", "db-1")
	cluster.Steer(s.namespace, "db", "b", "b")
	r := s.run(policyOf(rule{restartsRule, "podRestartThreshold: 3"}))

	s.restart("db-1", 3, time.Now())
	r.awaitHeld("NoReplacement", 0)
	s.restart("db-0", 3, time.Now())

	s.awaitReadyOn("db", "b", "b", "b")
	s.wantEvicted("db-0", "db-1")
}

func TestAnOnDeleteStatefulSetIsNotUpgradedByBalancing(t *testing.T) {
	s := newScene(t, "a", "b")
	s.database([]string{"a", "a", "a", "a"}, func(spec *appsv1.StatefulSetSpec) {
		spec.UpdateStrategy.Type = appsv1.OnDeleteStatefulSetStrategyType
	})
	stage := func(image string) {
		s.kubectl("set", "image", "--namespace", s.namespace, "statefulset/db", "app="+image)
		s.until("the controller to see the template", func(ctx context.Context) error {
			set, err := cluster.Client.AppsV1().StatefulSets(s.namespace).Get(ctx, "db", metav1.GetOptions{})
			if err == nil && set.Status.ObservedGeneration < set.Generation {
				err = fmt.Errorf("it is at generation %d", set.Status.ObservedGeneration)
			}
			return err
		})
	}
	stage("app:2")

	r := s.run(policyOf(lowNode), quickly)
	r.awaitHeld("NewRevision", 0)

	stage("app:1")
	r.wantMoves(1)
	for _, pod := range s.awaitReadyOn("db", "a", "a", "a", "b") {
		if image := pod.Spec.Containers[0].Image; image != "app:1" {
			t.Errorf("%s runs %s", pod.Name, image)
		}
	}
}

// fewestAvailableSince replays the changes to the Deployment "web" from an earlier version until now.
func (s *scene) fewestAvailableSince(earlier *appsv1.Deployment) int32 {
	s.Helper()
	latest := s.webDeployment()
	options := metav1.ListOptions{FieldSelector: "metadata.name=web", ResourceVersion: earlier.ResourceVersion}
	changes, err := cluster.Client.AppsV1().Deployments(s.namespace).Watch(s.Context(), options)
	s.must(err)
	defer changes.Stop()
	fewest := earlier.Status.AvailableReplicas
	for change := range changes.ResultChan() {
		deployment := change.Object.(*appsv1.Deployment)
		fewest = min(fewest, deployment.Status.AvailableReplicas)
		if deployment.ResourceVersion == latest.ResourceVersion {
			return fewest
		}
	}
	s.Fatal("the watch ended early")
	return 0
}

// TestAWorkloadIsPaced is the control, without the field.
func TestPacingWaitsForMinReadySeconds(t *testing.T) {
	s := newScene(t, "a", "b")
	pods := s.replicas("web", slices.Repeat([]string{"a"}, 5), func(d *appsv1.Deployment) { d.Spec.MinReadySeconds = 2 })
	before := s.webDeployment()
	s.run(policyOf(taints))

	s.retire("a")

	s.awaitMoved("web", "a")
	s.wantEvicted(pods...)
	if fewest := s.fewestAvailableSince(before); fewest != 4 {
		t.Errorf("at worst %d of 5 replicas were available", fewest)
	}
}

// jobPod creates a Job with no retries whose pod runs on node "a", and returns the pod's name.
func (s *scene) jobPod(name string, change func(*batchv1.Job)) string {
	s.Helper()
	like := rig.Deployment(s.namespace, name)
	job := &batchv1.Job{ObjectMeta: like.ObjectMeta, Spec: batchv1.JobSpec{BackoffLimit: new(int32(0)), Template: like.Spec.Template}}
	job.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	if change != nil {
		change(job)
	}
	cluster.Steer(s.namespace, name, "a")
	_, err := cluster.Client.BatchV1().Jobs(s.namespace).Create(s.Context(), job, metav1.CreateOptions{})
	s.must(err)
	return s.awaitReadyOn(name, "a")[0].Name
}

func TestAJobThatAnEvictionWouldFailIsLeftToFinish(t *testing.T) {
	s := newScene(t, "a", "b")
	s.jobPod("last-try", nil)
	retrying := s.jobPod("retrying", func(job *batchv1.Job) { job.Spec.BackoffLimit = new(int32(1)) })
	ignoring := s.jobPod("ignoring", func(job *batchv1.Job) {
		job.Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
			Action: batchv1.PodFailurePolicyActionIgnore,
			OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{
				{Type: corev1.DisruptionTarget, Status: corev1.ConditionTrue},
			},
		}}}
	})
	annotated := s.jobPod("annotated", func(job *batchv1.Job) {
		job.Spec.Template.Annotations = map[string]string{rig.EvictAnnotation: "true"}
	})
	r := s.run(policyOf(taints))

	s.retire("a")

	r.awaitHeld("WouldLoseWork", 3)
	r.awaitLog("no retry left (backoffLimit)")
	s.wantEvicted(retrying, ignoring, annotated)
}
