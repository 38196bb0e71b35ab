package policy

import (
	"fmt"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/moves"
)

// Describe says in plain words which pods the evictor lets go, which it keeps, and how
// it moves them.
func (e *Evictor) Describe() (evictable, kept []string, how string) {
	sort := func(protected bool, pods string) {
		if protected {
			kept = append(kept, pods)
		} else {
			evictable = append(evictable, pods)
		}
	}
	keepIf := func(protected bool, format string, args ...any) {
		if protected {
			kept = append(kept, fmt.Sprintf(format, args...))
		}
	}
	has := e.Protections.Has
	sort(false, "ordinary pods of Deployments, StatefulSets, Jobs and other controllers")
	sort(has(SystemCriticalPods), "system-critical pods")
	keepIf(has(SystemCriticalPods) && e.PriorityClass != "", "pods with the priority of class %s or more", e.PriorityClass)
	keepIf(has(SystemCriticalPods) && e.PriorityThreshold < SystemCriticalPriority, "pods with a priority of %d or more", e.PriorityThreshold)
	sort(has(DaemonSetPods), "DaemonSet pods")
	sort(has(PodsWithLocalStorage), "pods with an emptyDir or hostPath volume, whose emptyDir data an eviction destroys")
	if has(PodsWithPVC) && len(e.StorageClasses) > 0 {
		sort(true, "pods with a PersistentVolumeClaim of class "+strings.Join(e.StorageClasses, " or "))
		sort(false, "pods with other PersistentVolumeClaims")
	} else {
		sort(has(PodsWithPVC), "pods with a PersistentVolumeClaim")
	}
	sort(has(PodsWithResourceClaims), "pods with a resource claim")
	sort(has(PodsWithoutPDB), "pods that no PodDisruptionBudget selects")
	sort(has(FailedBarePods) && !e.AllBarePods, "failed pods with no owner")
	sort(!e.AllBarePods, "running pods with no owner, which nothing would replace")
	sort(e.MinReplicas > 1 || e.Budgets.CheckReplicas && e.Method != moves.Surge, "a workload's only replica")
	keepIf(e.MinReplicas > 2, "pods of workloads with fewer than %d replicas", e.MinReplicas)
	keepIf(e.MinPodAge > 0, "pods younger than %v", e.MinPodAge)
	keepIf(!e.Labels.Empty(), "pods that do not match %v", e.Labels)
	keepIf(!e.NamespaceLabels.Empty(), "pods in namespaces that do not match %v", e.NamespaceLabels)
	keepIf(len(e.Namespaces.Include) > 0, "pods outside the namespaces %v", e.Namespaces.Include)
	keepIf(len(e.Namespaces.Exclude) > 0, "pods in the namespaces %v", e.Namespaces.Exclude)
	keepIf(len(e.Schedulers) > 0, "pods of other schedulers than %v", e.Schedulers)
	keepIf(e.RequireOptIn, "pods that have not opted in")
	keepIf(e.HonourNoEviction, "pods annotated prefer-no-eviction")
	sort(e.NodeFit, "pods that no other node can take")
	kept = append(kept, "static and terminating pods, and those that are opted out or paused")

	how = map[moves.Method]string{
		moves.Eviction: "evicted, within their PodDisruptionBudgets", moves.Delete: "deleted, whatever their PodDisruptionBudgets say",
		moves.Soft: "annotated, for something else to remove", moves.Surge: "evicted once a replacement is Ready",
	}[e.Method]
	if e.DryRun {
		how = "not touched: this is a dry run"
	}
	return evictable, kept, how
}
