package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// populationVersion is part of a stored cluster's name. Raise it when the objects that the Go code
// builds change, so that the cluster is built again.
const populationVersion = 4

// syncTimeout bounds waits that grow with the cluster.
const syncTimeout = 15 * time.Minute

// onCluster calls measure on a cluster with the layout and no controllers.
// Filling a large one takes minutes, so its etcd data is stored under
// .tools/bench, and each run works on a copy.
func onCluster(ctx context.Context, l layout, measure func(*trialRunner) error) (err error) {
	name := fmt.Sprintf("v%d-%s-%d-%d", populationVersion, digest(podTemplate)[:8], l.nodes, l.pods)
	stored, err := rig.RepoPath(".tools", "bench", name)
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
	return withEtcdData(ctx, data, func(cluster *rig.Cluster) error {
		if err := awaitCaches(ctx, cluster); err != nil {
			return err
		}
		s, err := newObjectFactory(ctx, cluster, l.workload(0))
		if err != nil {
			return err
		}
		return measure(&trialRunner{objectFactory: s, layout: l, nextNode: l.nodes})
	})
}

// awaitCaches waits until the API server has filled its watch caches for the large kinds, so that
// no contender is charged for that time.
func awaitCaches(ctx context.Context, cluster *rig.Cluster) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	apps := cluster.Client.AppsV1()
	cached := metav1.ListOptions{ResourceVersion: "0"}
	return rig.Until(ctx, "the API server's caches", func(ctx context.Context) error {
		_, deployments := apps.Deployments(metav1.NamespaceDefault).List(ctx, cached)
		_, replicaSets := apps.ReplicaSets(metav1.NamespaceDefault).List(ctx, cached)
		_, pods := cluster.Client.CoreV1().Pods(metav1.NamespaceDefault).List(ctx, cached)
		return errors.Join(deployments, replicaSets, pods)
	})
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
		return cluster.AddNode(ctx, l.node(i))
	}); err != nil {
		return err
	}
	if err := createEach(ctx, "budgets", l.heldWorkloads(), func(ctx context.Context, i int) error {
		if w := l.workload(i); w.blockedBy == byPDB {
			return cluster.Store(ctx, rig.Write{Object: w.blockingPDB()})
		}
		return nil
	}); err != nil {
		return err
	}
	if err := createWorkload(ctx, cluster.Client, l.workload(0)); err != nil {
		return err
	}
	s, err := newObjectFactory(ctx, cluster, l.workload(0))
	if err != nil {
		return err
	}
	// The remaining writes go straight to etcd, and the API server would only waste CPU on decoding them.
	cluster.KillAPIServer()
	return createEach(ctx, "workloads", l.workloadCount()-1, func(ctx context.Context, i int) error { return s.add(ctx, l.workload(i+1)) })
}

func createEach(ctx context.Context, what string, count int, create func(context.Context, int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := 0; i < count && groupCtx.Err() == nil; i++ {
		if i%2500 == 0 {
			progress(fmt.Sprintf("%d of %d %s", i, count, what))
		}
		group.Go(func() error { return create(groupCtx, i) })
	}
	return errors.Join(group.Wait(), ctx.Err())
}
