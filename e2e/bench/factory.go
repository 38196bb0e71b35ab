package main

import (
	"context"
	"errors"
	"sync/atomic"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// objectFactory writes workloads straight to etcd, which fills a cluster ten times as fast. It copies the
// fields that the API server sets from one example workload that went through the server.
type objectFactory struct {
	cluster    *rig.Cluster
	deployment *appsv1.Deployment
	replicaSet *appsv1.ReplicaSet
	pod        *corev1.Pod
	// changes counts the writes so far.
	changes atomic.Int64
}

// newObjectFactory reads the example, which createWorkload has made.
func newObjectFactory(ctx context.Context, cluster *rig.Cluster, example workload) (*objectFactory, error) {
	s := &objectFactory{cluster: cluster}
	apps := cluster.Client.AppsV1()
	get := metav1.GetOptions{}
	var errs [3]error
	s.deployment, errs[0] = apps.Deployments(example.namespace).Get(ctx, example.name, get)
	s.replicaSet, errs[1] = apps.ReplicaSets(example.namespace).Get(ctx, example.replicaSetName(), get)
	s.pod, errs[2] = cluster.Client.CoreV1().Pods(example.namespace).Get(ctx, example.podName(0), get)
	return s, errors.Join(errs[:]...)
}

func copyServerFields(meta, example *metav1.ObjectMeta) {
	id := digest(meta.Namespace + "/" + meta.Name)
	meta.UID = types.UID(id[:8] + "-" + id[8:12] + "-" + id[12:16] + "-" + id[16:20] + "-" + id[20:32])
	meta.CreationTimestamp = example.CreationTimestamp
	meta.Generation = example.Generation
	meta.ManagedFields = example.ManagedFields
}

func (s *objectFactory) owners(w workload) (*appsv1.Deployment, *appsv1.ReplicaSet) {
	deployment := w.deployment()
	copyServerFields(&deployment.ObjectMeta, &s.deployment.ObjectMeta)
	replicaSet := w.replicaSet(deployment)
	copyServerFields(&replicaSet.ObjectMeta, &s.replicaSet.ObjectMeta)
	deployment.Status, replicaSet.Status = w.statuses()
	return deployment, replicaSet
}

// pending returns a pod as it is after admission and before scheduling.
func (s *objectFactory) pending(w workload, owner *appsv1.ReplicaSet, number int) *corev1.Pod {
	pod := w.pod(owner, number)
	copyServerFields(&pod.ObjectMeta, &s.pod.ObjectMeta)
	pod.Spec.Priority = s.pod.Spec.Priority
	pod.Spec.PreemptionPolicy = s.pod.Spec.PreemptionPolicy
	for _, toleration := range s.pod.Spec.Tolerations {
		if toleration.TolerationSeconds != nil {
			pod.Spec.Tolerations = append(pod.Spec.Tolerations, toleration)
		}
	}
	pod.Status = corev1.PodStatus{Phase: corev1.PodPending, QOSClass: s.pod.Status.QOSClass}
	return pod
}

// running returns a replica's first pod on its node.
func (s *objectFactory) running(w workload, owner *appsv1.ReplicaSet, replica int) *corev1.Pod {
	pod := s.pending(w, owner, replica)
	pod.Spec.NodeName = nodeName(w.nodes[replica])
	fillStatus(pod, w.nodes[replica])
	return pod
}

// objects returns the workload's owners and running pods.
func (s *objectFactory) objects(w workload) []rig.Object {
	deployment, replicaSet := s.owners(w)
	objects := []rig.Object{deployment, replicaSet}
	for replica := range w.nodes {
		objects = append(objects, s.running(w, replicaSet, replica))
	}
	return objects
}

func (s *objectFactory) add(ctx context.Context, workloads ...workload) error {
	return s.write(ctx, workloads, false)
}

func (s *objectFactory) remove(ctx context.Context, workloads ...workload) error {
	return s.write(ctx, workloads, true)
}

func (s *objectFactory) write(ctx context.Context, workloads []workload, remove bool) error {
	var writes []rig.Write
	for _, w := range workloads {
		for _, object := range s.objects(w) {
			writes = append(writes, rig.Write{Object: object, Delete: remove})
		}
	}
	return s.store(ctx, writes...)
}

func (s *objectFactory) store(ctx context.Context, writes ...rig.Write) error {
	s.changes.Add(int64(len(writes)))
	return s.cluster.Store(ctx, writes...)
}

// The writers' names shape managedFields, which is a large part of a real object.
var (
	controllerCreates = metav1.CreateOptions{FieldManager: "kube-controller-manager"}
	controllerUpdates = metav1.UpdateOptions{FieldManager: "kube-controller-manager"}
	kubeletUpdates    = metav1.UpdateOptions{FieldManager: "kubelet"}
)

func createWorkload(ctx context.Context, client kubernetes.Interface, w workload) error {
	deployments := client.AppsV1().Deployments(w.namespace)
	replicaSets := client.AppsV1().ReplicaSets(w.namespace)
	deployment, err := deployments.Create(ctx, w.deployment(), metav1.CreateOptions{FieldManager: "helm"})
	if err != nil {
		return err
	}
	replicaSet, err := replicaSets.Create(ctx, w.replicaSet(deployment), controllerCreates)
	if err != nil {
		return err
	}
	for replica, node := range w.nodes {
		if err := createRunningPod(ctx, client, w.pod(replicaSet, replica), node); err != nil {
			return err
		}
	}
	deployment.Status, replicaSet.Status = w.statuses()
	if _, err := replicaSets.UpdateStatus(ctx, replicaSet, controllerUpdates); err != nil {
		return err
	}
	_, err = deployments.UpdateStatus(ctx, deployment, controllerUpdates)
	return err
}

// createRunningPod binds the pod as a scheduler does. One that was created
// with its nodeName would look pinned to Reflex.
func createRunningPod(ctx context.Context, client kubernetes.Interface, pod *corev1.Pod, node int) error {
	pods := client.CoreV1().Pods(pod.Namespace)
	pod, err := pods.Create(ctx, pod, controllerCreates)
	if err != nil {
		return err
	}
	binding := &corev1.Binding{
		ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
		Target:     corev1.ObjectReference{Kind: "Node", Name: nodeName(node)},
	}
	if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	fillStatus(pod, node)
	_, err = pods.UpdateStatus(ctx, pod, kubeletUpdates)
	return err
}
