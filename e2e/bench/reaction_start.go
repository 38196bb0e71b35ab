package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const startRounds = 3

// measureStarts has Reflex and the bare lister take turns, each alone with the API server.
func (m *measurement) measureStarts(ctx context.Context) error {
	for range min(startRounds, m.settings.trials) {
		began := time.Now()
		took, err := m.start(ctx)
		if err != nil {
			return err
		}
		ready := time.Now()
		m.starts.reflex = append(m.starts.reflex, took)
		if err := m.stop(ctx); err != nil {
			return err
		}
		lists, err := m.runner.cluster.Audit.Requests(func(r rig.Request) bool {
			return r.User == m.ours.user && r.Verb == "list" && r.Succeeded() && r.Received.After(began) && r.Received.Before(ready)
		})
		if err != nil {
			return err
		}
		took, err = timeLister(ctx, m.runner.cluster, lists)
		if err != nil {
			return err
		}
		m.starts.bare = append(m.starts.bare, took)
		m.startLists = len(lists)
		progress(fmt.Sprintf("Reflex took %.1f s, and the bare lister %.1f s", ready.Sub(began).Seconds(), took.Seconds()))
	}
	m.reflex.start = m.starts.reflex.median()
	_, err := m.start(ctx)
	return err
}

// start starts Reflex, and returns how long it took to become ready.
func (m *measurement) start(ctx context.Context) (took time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	err = m.refreshWatchCaches(ctx)
	if err != nil {
		return 0, err
	}
	m.ours, m.reflexProcess, err = startReflex(ctx, m.runner.cluster, m.launch)
	if err != nil {
		return 0, err
	}
	started := time.Now()
	err = m.reflexProcess.AwaitReady(ctx)
	return time.Since(started), err
}

// refreshWatchCaches adds and removes a workload. The API server cannot page through the watch cache of a kind
// that has not changed since etcd was compacted. In a real cluster of this size, pods and workloads change all the time.
func (m *measurement) refreshWatchCaches(ctx context.Context) error {
	passing := workload{namespace: trialNamespace, name: "before-start", nodes: m.layout.trialNodes()[:1]}
	err := m.runner.add(ctx, passing)
	if err != nil {
		return err
	}
	return m.runner.remove(ctx, passing)
}

// stop kills Reflex, and deletes the Lease that would keep the next one waiting.
func (m *measurement) stop(ctx context.Context) error {
	m.ours.Kill()
	err := m.runner.cluster.Client.CoordinationV1().Leases(rig.ReflexNamespace).Delete(ctx, leaseName, metav1.DeleteOptions{})
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// timeLister returns how long the bare lister takes to repeat the requests, under Reflex's own account.
func timeLister(ctx context.Context, cluster *rig.Cluster, lists []rig.Request) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	listsByResource := map[string][]string{}
	for _, list := range lists {
		if !strings.Contains(list.URI, "continue=") {
			listsByResource[list.Resource] = append(listsByResource[list.Resource], list.URI)
		}
	}
	content, err := json.Marshal(listsByResource)
	if err != nil {
		return 0, err
	}
	file, err := cluster.WriteFile("lists.json", content)
	if err != nil {
		return 0, err
	}
	kubeconfig, err := cluster.KubeconfigFor(ctx, rig.ReflexAccount)
	if err != nil {
		return 0, err
	}
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	lister, err := cluster.Spawn(self, []string{bareLister, kubeconfig, file})
	if err != nil {
		return 0, err
	}
	started := time.Now()
	code, err := lister.Wait(ctx)
	if err == nil && code != 0 {
		err = fmt.Errorf("the bare lister failed:\n%s", lister.LogTail())
	}
	return time.Since(started), err
}
