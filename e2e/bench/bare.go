package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
)

// The bare programs are the baselines that Reflex is compared with. The benchmark starts its own
// binary again to run one.
const (
	bareWatcher  = "bare-watcher"
	bareInformer = "bare-informer"
	bareLister   = "bare-lister"
	// victimsAnnotation names the pods to evict from a node.
	victimsAnnotation = "bench.reflex.descheduler.io/victims"
	syncedLine        = "synced"
)

var barePrograms = map[string]func(ctx context.Context, client kubernetes.Interface, args []string) error{
	bareWatcher:  watchAndEvict,
	bareInformer: runInformers,
	bareLister:   readAndDiscard,
}

// watchAndEvict reacts to a taint as fast as any client can, because it keeps no cache and checks nothing.
func watchAndEvict(ctx context.Context, client kubernetes.Interface, _ []string) error {
	// The watch starts from now. The API server ends one that is still sending thousands of nodes while more changes arrive.
	latest, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{Limit: 1})
	if err != nil {
		return err
	}
	options := metav1.ListOptions{ResourceVersion: latest.ResourceVersion, TimeoutSeconds: new(int64(24 * 60 * 60))}
	nodes, err := client.CoreV1().Nodes().Watch(ctx, options)
	if err != nil {
		return err
	}
	defer nodes.Stop()
	fmt.Println(syncedLine)
	// A tainted node shows up again with each status update.
	evicted := sets.New[string]()
	for event := range nodes.ResultChan() {
		node, ok := event.Object.(*corev1.Node)
		if !ok {
			return fmt.Errorf("the watch failed: %v", event.Object)
		}
		victims := node.Annotations[victimsAnnotation]
		if !slices.Contains(node.Spec.Taints, noSchedule(bareKey)) || evicted.Has(victims) {
			continue
		}
		evicted.Insert(victims)
		var evictions errgroup.Group
		for victim := range strings.SplitSeq(victims, ",") {
			evictions.Go(func() error {
				return client.CoreV1().Pods(trialNamespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: victim}})
			})
		}
		if err := evictions.Wait(); err != nil {
			return err
		}
	}
	return errors.New("the watch ended")
}

// runInformers runs client-go's informers for the kinds that change under churn, with no handler.
func runInformers(ctx context.Context, client kubernetes.Interface, _ []string) error {
	factory := informers.NewSharedInformerFactory(client, 0)
	factory.Core().V1().Pods().Informer()
	factory.Core().V1().Nodes().Informer()
	factory.Apps().V1().Deployments().Informer()
	factory.Apps().V1().ReplicaSets().Informer()
	factory.Batch().V1().Jobs().Informer()
	factory.Batch().V1().CronJobs().Informer()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	fmt.Println(syncedLine)
	<-ctx.Done()
	return context.Cause(ctx)
}
