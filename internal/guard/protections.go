package guard

import (
	"cmp"
	"math"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// protections are the evictor's filter, which the evict annotation waives.
func (r *review) protections() *rule.Block {
	if r.Pod.Marks.Evict {
		return nil
	}
	if why := r.protectedBySpec(); why != "" {
		return rule.Blocked(rule.Protected, "%s", why)
	}
	return cmp.Or(r.protectedByClaims(), r.protectedWithoutBudget(), r.tooFewReplicas(), r.tooYoung())
}

func (r *review) protectedBySpec() string {
	pod, protects := r.Pod, r.evictor.Protections.Has
	bare := len(pod.OwnerKinds) == 0
	switch {
	case r.evictor.HonourNoEviction && pod.Marks.PreferNoEviction:
		return "it prefers no eviction, and noEvictionPolicy is Mandatory"
	case protects(policy.SystemCriticalPods) && pod.HasPriority && pod.Priority >= r.evictor.PriorityThreshold:
		return "its priority is at or above the threshold (SystemCriticalPods)"
	case pod.Marks.EvictionCost == math.MaxInt32:
		return "it has the highest eviction cost"
	case bare && !r.evictor.AllBarePods && (protects(policy.FailedBarePods) || pod.Phase != cluster.Failed):
		return "it has no owner to replace it"
	case protects(policy.PodsWithLocalStorage) && pod.LocalStorage:
		return "it has an emptyDir or hostPath volume (PodsWithLocalStorage)"
	case protects(policy.DaemonSetPods) && slices.Contains(pod.OwnerKinds, cluster.KindDaemonSet.Kind):
		return "it belongs to a DaemonSet (DaemonSetPods)"
	case protects(policy.PodsWithResourceClaims) && pod.DeviceClaims:
		return "it has a resource claim (PodsWithResourceClaims)"
	case !r.evictor.Labels.Matches(pod.Labels):
		return "it does not match the evictor's labelSelector"
	case !r.evictor.Namespaces.Has(pod.Namespace):
		return "it is outside the evictor's namespaces"
	case len(r.evictor.Schedulers) > 0 && !slices.Contains(r.evictor.Schedulers, pod.Scheduler):
		return "its scheduler is not among the evictor's schedulerNames"
	}
	return ""
}

func (r *review) protectedByClaims() *rule.Block {
	if !r.evictor.Protections.Has(policy.PodsWithPVC) {
		return nil
	}
	classes := r.evictor.StorageClasses
	for _, key := range r.Pod.Claims {
		// A claim that cannot be seen, or has no class, may be of any class.
		if claim := r.view.Claim(key); len(classes) == 0 || claim == nil || claim.StorageClass == "" || slices.Contains(classes, claim.StorageClass) {
			return rule.Blocked(rule.Protected, "it uses claim %s (PodsWithPVC)", key).Until(cluster.ClaimChanged, key)
		}
	}
	return nil
}

func (r *review) protectedWithoutBudget() *rule.Block {
	if !r.evictor.Protections.Has(policy.PodsWithoutPDB) || len(r.view.Budgets(r.Pod)) > 0 {
		return nil
	}
	return rule.Blocked(rule.Protected, "no PodDisruptionBudget that Reflex can see selects it (PodsWithoutPDB)").
		Until(cluster.NamespaceBudgetsChanged, r.Pod.Namespace)
}

func (r *review) tooFewReplicas() *rule.Block {
	if r.evictor.MinReplicas < 2 || len(r.Pod.OwnerKinds) != 1 {
		return nil
	}
	replicas := r.view.Moves.ExpectedPodsOf(r.workload, r.Pod.ControllerUID)
	if replicas >= r.evictor.MinReplicas {
		return nil
	}
	return rule.Blocked(rule.TooFewReplicas, "its owner has %d live pods, and minReplicas is %d", replicas, r.evictor.MinReplicas).
		Until(cluster.WorkloadChanged, r.workload.ID)
}

func (r *review) tooYoung() *rule.Block {
	oldEnough := r.Pod.Created().Add(r.evictor.MinPodAge)
	if r.evictor.MinPodAge == 0 || !oldEnough.After(r.view.Now) {
		return nil
	}
	return rule.Blocked(rule.TooYoung, "it is younger than minPodAge, %v", r.evictor.MinPodAge).UntilTime(oldEnough)
}

func (r *review) namespaceSelected() *rule.Block {
	if r.evictor.NamespaceLabels.Empty() {
		return nil
	}
	namespace := r.Pod.Namespace
	record, known := r.view.Namespace(namespace)
	switch {
	case !known:
		return rule.Blocked(rule.Protected, "its namespace cannot be checked against namespaceLabelSelector").Until(cluster.NamespaceChanged, namespace)
	case !r.evictor.NamespaceLabels.Matches(record.Labels):
		return rule.Blocked(rule.Protected, "its namespace does not match namespaceLabelSelector").Until(cluster.NamespaceChanged, namespace)
	}
	return nil
}
