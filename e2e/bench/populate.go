package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// populationVersion retires stored clusters. Raise it when the Go code that builds their objects changes.
const populationVersion = 1

// onCluster calls measure on a cluster with the layout and no controllers.
// Filling a large one takes minutes, so its etcd data is stored under
// .tools/bench, and each run works on a copy.
func onCluster(ctx context.Context, l layout, measure func(*rig.Cluster) error) (err error) {
	stored, err := rig.RepoPath(".tools", "bench", fmt.Sprintf("v%d-%s-%d-%d-%d", populationVersion, digest(podTemplate)[:8], l.nodes, l.pods, l.trials))
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(stored), 0o755); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(stored), "scratch-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	data := filepath.Join(scratch, "etcd")

	if _, err := os.Stat(stored); err != nil {
		progress("Building the cluster once; it is kept in " + stored)
		if err := withEtcdData(ctx, data, func(c *rig.Cluster) error { return populate(ctx, c, l) }); err != nil {
			return err
		}
		if err := os.Rename(data, stored); err != nil {
			return err
		}
	}
	progress("Starting the control plane")
	if err := os.CopyFS(data, os.DirFS(stored)); err != nil {
		return err
	}
	return withEtcdData(ctx, data, measure)
}

func withEtcdData(ctx context.Context, data string, use func(*rig.Cluster) error) error {
	startCtx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	cluster, err := rig.Start(startCtx, rig.Options{EtcdData: data})
	if err != nil {
		return err
	}
	return errors.Join(use(cluster), cluster.Stop())
}

func populate(ctx context.Context, cluster *rig.Cluster, l layout) error {
	for _, namespace := range l.namespaces() {
		if err := cluster.AddNamespace(ctx, namespace); err != nil {
			return err
		}
	}
	if err := createEach(ctx, "nodes", l.nodes, func(ctx context.Context, i int) error {
		return cluster.AddNode(ctx, lifeSizedNode(i))
	}); err != nil {
		return err
	}
	return createEach(ctx, "workloads", l.workloadCount(), func(ctx context.Context, i int) error {
		return createWorkload(ctx, cluster.Client, l.workload(i))
	})
}

func createEach(ctx context.Context, what string, count int, create func(context.Context, int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		if i%500 == 0 {
			progress(fmt.Sprintf("%d of %d %s", i, count, what))
		}
		group.Go(func() error { return create(groupCtx, i) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}

// The writers' names shape managedFields, which is a large part of a real object.
var (
	controllerCreates = metav1.CreateOptions{FieldManager: "kube-controller-manager"}
	controllerUpdates = metav1.UpdateOptions{FieldManager: "kube-controller-manager"}
	kubeletUpdates    = metav1.UpdateOptions{FieldManager: "kubelet"}
)

func createWorkload(ctx context.Context, client kubernetes.Interface, w workload) error {
	deployments, replicaSets := client.AppsV1().Deployments(w.namespace), client.AppsV1().ReplicaSets(w.namespace)
	deployment, err := w.deployment()
	if err != nil {
		return err
	}
	if deployment, err = deployments.Create(ctx, deployment, metav1.CreateOptions{FieldManager: "helm"}); err != nil {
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
	replicaSet.Status = appsv1.ReplicaSetStatus{ObservedGeneration: 1, Replicas: replicas, FullyLabeledReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas}
	if _, err := replicaSets.UpdateStatus(ctx, replicaSet, controllerUpdates); err != nil {
		return err
	}
	deployment.Status = appsv1.DeploymentStatus{ObservedGeneration: 1, Replicas: replicas, UpdatedReplicas: replicas, ReadyReplicas: replicas, AvailableReplicas: replicas}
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
	binding := &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Kind: "Node", Name: nodeName(node)}}
	if err := pods.Bind(ctx, binding, metav1.CreateOptions{}); err != nil {
		return err
	}
	if pod, err = pods.Get(ctx, pod.Name, metav1.GetOptions{}); err != nil {
		return err
	}
	fillStatus(pod, node)
	_, err = pods.UpdateStatus(ctx, pod, kubeletUpdates)
	return err
}
