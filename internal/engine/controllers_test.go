package engine_test

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/moves"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

// This file plays kube-controller-manager and quota admission. It is written apart from
// internal/replacement, which e2e/replacement compares with the real ones.

// syncControllers gives each controller one turn.
func (w *world) syncControllers() {
	for _, deployment := range all[*appsv1.Deployment](w) {
		w.syncDeployment(deployment)
	}
	for _, set := range all[*appsv1.StatefulSet](w) {
		w.syncStatefulSet(set)
	}
	for _, job := range all[*batchv1.Job](w) {
		w.syncJob(job)
	}
	w.syncQuota()
}

func (w *world) podNamed(name string) *v1.Pod {
	pod, _ := w.objects[keyOf(Pod(name, ""))].(*v1.Pod)
	return pod
}

// activePods returns those of a controller that are neither terminating nor finished.
func (w *world) activePods(controller string) []*v1.Pod {
	return slices.DeleteFunc(all[*v1.Pod](w), func(pod *v1.Pod) bool {
		owner := metav1.GetControllerOf(pod)
		return owner == nil || owner.Name != controller || pod.DeletionTimestamp != nil || pod.Status.Phase == v1.PodFailed
	})
}

func (w *world) available(pod *v1.Pod, minReadySeconds int32) bool {
	if pod == nil || pod.DeletionTimestamp != nil || !isReady(pod) {
		return false
	}
	readyFor := w.Clock.Since(pod.Status.Conditions[0].LastTransitionTime.Time)
	return readyFor >= time.Duration(minReadySeconds)*time.Second
}

// admit creates a Pending pod from a template, unless the quota on pods refuses it.
func (w *world) admit(pod *v1.Pod, template *v1.PodTemplateSpec) {
	for _, quota := range all[*v1.ResourceQuota](w) {
		if hard, limited := quota.Spec.Hard[v1.ResourcePods]; limited && int64(len(all[*v1.Pod](w))) >= hard.Value() {
			return
		}
	}
	if len(template.Spec.Containers) > 0 {
		pod.Spec = *template.Spec.DeepCopy()
	}
	pod.CreationTimestamp = metav1.NewTime(w.Clock.Now())
	pod.Status.StartTime = nil
	w.create(pod)
}

func (w *world) syncQuota() {
	for _, quota := range all[*v1.ResourceQuota](w) {
		used := Resources(fmt.Sprint("pods=", len(all[*v1.Pod](w))))
		if _, limited := quota.Spec.Hard[v1.ResourcePods]; limited && !quota.Status.Used.Pods().Equal(*used.Pods()) {
			quota = quota.DeepCopy()
			quota.Status.Used = used
			w.put(quota)
		}
	}
}

func (w *world) syncDeployment(deployment *appsv1.Deployment) {
	pods := w.activePods(deployment.Name + "-r1")
	switch wanted := int(*deployment.Spec.Replicas); {
	case len(pods) < wanted:
		w.admit(Pod(fmt.Sprint(deployment.Name, "-", w.uids), "", Of(deployment.Name)), &deployment.Spec.Template)
	case len(pods) > wanted:
		unready := slices.IndexFunc(pods, func(pod *v1.Pod) bool { return !isReady(pod) })
		surplus := pods[max(unready, 0)].DeepCopy()
		Terminating(surplus)
		w.put(surplus)
	}
}

// nextRevision is the one at which the set would create a pod.
func nextRevision(set *appsv1.StatefulSet, ordinal int) string {
	if update := set.Spec.UpdateStrategy.RollingUpdate; update != nil && ordinal < int(*update.Partition) {
		return set.Status.CurrentRevision
	}
	return set.Status.UpdateRevision
}

// syncStatefulSet rolls nothing out by itself, as under the strategy OnDelete.
func (w *world) syncStatefulSet(set *appsv1.StatefulSet) {
	for ordinal := range int(*set.Spec.Replicas) {
		pod := w.podNamed(fmt.Sprint(set.Name, "-", ordinal))
		if pod == nil {
			revision := PodLabels(appsv1.ControllerRevisionHashLabelKey + "=" + nextRevision(set, ordinal))
			w.admit(Member(set.Name, ordinal, "", revision), &set.Spec.Template)
		}
		if set.Spec.PodManagementPolicy != appsv1.ParallelPodManagement && !w.available(pod, set.Spec.MinReadySeconds) {
			return
		}
	}
}

// syncJob counts each pod that was deleted as a failure, unless the Job ignores its eviction.
func (w *world) syncJob(job *batchv1.Job) {
	failed := int32(w.jobFailures[job.Name])
	if job.Status.Failed < failed {
		job = job.DeepCopy()
		job.Status.Failed = failed
		w.put(job)
		return // the real controller waits for ten seconds, by when Reflex has seen the count
	}
	wanted := 1
	if job.Spec.Parallelism != nil {
		wanted = int(*job.Spec.Parallelism)
	}
	if job.Status.Failed <= *job.Spec.BackoffLimit && len(w.activePods(job.Name)) < wanted {
		w.admit(Pod(fmt.Sprint(job.Name, "-", w.uids), "", OfJob(job.Name)), &job.Spec.Template)
	}
}

// countJobFailure is for a pod that Reflex has had removed.
func (w *world) countJobFailure(pod *v1.Pod, method moves.Method) {
	for _, job := range all[*batchv1.Job](w) {
		ignored := job.Spec.PodFailurePolicy != nil && method == moves.Eviction
		if owner := metav1.GetControllerOf(pod); owner != nil && owner.Name == job.Name && !ignored {
			w.jobFailures[job.Name]++
		}
	}
}
