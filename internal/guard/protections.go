package guard

import (
	"cmp"
	"math"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// checkProtections applies the evictor's protections, all of which the pod's evict annotation overrides.
func checkProtections(r *review) *rule.Block {
	if r.Pod.Annotations.Evict {
		return nil
	}
	return cmp.Or(checkSpecProtections(r), checkPVCProtection(r), checkHasPDB(r), checkMinReplicas(r), checkMinPodAge(r))
}

// checkOptionalDisruption applies the protections that hold only against optional moves. The pod's evict
// annotation overrides these too.
func checkOptionalDisruption(r *review) *rule.Block {
	pod := r.Pod
	if !r.optional() || pod.Annotations.Evict {
		return nil
	}
	protectedFor := pod.Annotations.DoNotDisruptFor
	protectedUntil := pod.Started().Add(protectedFor)
	switch {
	case !pod.Ready:
		return rule.Blocked(rule.Protected, "it is not Ready yet").
			WithRemedy("wait for it to be Ready; if it takes long, see kubectl describe pod")
	case pod.Annotations.DoNotDisrupt:
		remedy := "remove " + cluster.DoNotDisruptAnnotation + " or " + cluster.SafeToEvictAnnotation
		return protectedBlock("it is marked for autoscalers not to disrupt", remedy)
	case protectedFor > 0 && protectedUntil.After(r.view.Now):
		return protectedBlock("it is marked not to be disrupted for "+protectedFor.String(), "wait").UntilTime(protectedUntil)
	}
	return nil
}

// checkSpecProtections applies the protections that can be told from the pod alone.
func checkSpecProtections(r *review) *rule.Block {
	pod := r.Pod
	protects := r.evictor.Protections.Has
	bare := len(pod.OwnerKinds) == 0
	switch {
	case r.evictor.HonourNoEviction && pod.Annotations.PreferNoEviction:
		return protectedBlock("it prefers no eviction, and noEvictionPolicy is Mandatory",
			"set the evictor's noEvictionPolicy to Preferred")
	case protects(policy.SystemCriticalPods) && pod.HasPriority && pod.Priority >= r.evictor.PriorityThreshold:
		return protectedBlock("its priority is at or above the threshold (SystemCriticalPods)", "raise the evictor's priorityThreshold")
	case pod.Annotations.EvictionCost == math.MaxInt32:
		return protectedBlock("it has the highest eviction cost", "lower its annotation "+cluster.EvictionCostAnnotation)
	case bare && !r.evictor.AllBarePods && (protects(policy.FailedBarePods) || pod.Phase != cluster.Failed):
		return protectedBlock("it has no owner to replace it", deleteByHand)
	case protects(policy.PodsWithLocalStorage) && pod.LocalStorage.MayHoldData():
		return protectedBlock("it has an emptyDir or hostPath volume (PodsWithLocalStorage)",
			"run Reflex with --evict-local-storage, or "+disableDefault(policy.PodsWithLocalStorage))
	case protects(policy.PodsWithLocalStorage) && pod.LocalStorage.Scratch && !r.evictor.EvictScratchStorage:
		return protectedBlock("it has an emptyDir or hostPath volume (PodsWithLocalStorage)",
			"its volumes are only scratch space, so set the evictor's evictScratchStoragePods: true")
	case protects(policy.DaemonSetPods) && slices.Contains(pod.OwnerKinds, cluster.KindDaemonSet.Kind):
		return protectedBlock("it belongs to a DaemonSet (DaemonSetPods)", disableDefault(policy.DaemonSetPods))
	case protects(policy.PodsWithResourceClaims) && pod.DeviceClaims:
		return protectedBlock("it has a resource claim (PodsWithResourceClaims)", disableExtra(policy.PodsWithResourceClaims))
	case !r.evictor.Labels.Matches(pod.Labels):
		return protectedBlock("it does not match the evictor's labelSelector", "widen the evictor's labelSelector")
	case !r.evictor.Namespaces.Has(pod.Namespace):
		return protectedBlock("it is outside the evictor's namespaces", "change the evictor's namespaces")
	case len(r.evictor.Schedulers) > 0 && !slices.Contains(r.evictor.Schedulers, pod.Scheduler):
		return protectedBlock("its scheduler is not among the evictor's schedulerNames",
			"add "+pod.Scheduler+" to the evictor's schedulerNames")
	}
	return nil
}

// protectedBlock returns the block for a protection that the evict annotation overrides.
func protectedBlock(why, remedy string) *rule.Block {
	return rule.Blocked(rule.Protected, "%s", why).WithRemedy("%s, or annotate the pod with %s=true", remedy, cluster.EvictAnnotation)
}

// disableDefault is the remedy for a protection that is on by default.
func disableDefault(protection policy.Protection) string {
	return "add " + string(protection) + " to the evictor's podProtections.defaultDisabled"
}

// disableExtra is the remedy for a protection that the policy has turned on.
func disableExtra(protection policy.Protection) string {
	return "remove " + string(protection) + " from the evictor's podProtections.extraEnabled"
}

func checkPVCProtection(r *review) *rule.Block {
	key, found := firstProtectedPVC(r.view, r.evictor, r.Pod)
	if !found {
		return nil
	}
	block := protectedBlock("it uses claim "+key+" (PodsWithPVC)", disableExtra(policy.PodsWithPVC)).Until(cluster.PVCChanged, key)
	if r.optional() && len(r.evictor.StorageClasses) > 0 {
		// A balancer lets this block stand for the pod's replicas, whose claims may turn out to be of another class.
		block.Eventually(cluster.PVCChanged)
	}
	return block
}

func firstProtectedPVC(view *rule.View, evictor *policy.Evictor, pod *cluster.Pod) (key string, found bool) {
	if !evictor.Protections.Has(policy.PodsWithPVC) {
		return "", false
	}
	classes := evictor.StorageClasses
	for _, key := range pod.PVCs {
		pvc := view.PVC(key)
		// A PVC that cannot be seen, or has no class, may be of any class.
		classUnknown := pvc == nil || pvc.StorageClass == ""
		if len(classes) == 0 || classUnknown || slices.Contains(classes, pvc.StorageClass) {
			return key, true
		}
	}
	return "", false
}

func checkHasPDB(r *review) *rule.Block {
	if !r.evictor.Protections.Has(policy.PodsWithoutPDB) || len(r.view.PDBs(r.Pod)) > 0 {
		return nil
	}
	return protectedBlock("no PodDisruptionBudget that Reflex can see selects it (PodsWithoutPDB)", disableExtra(policy.PodsWithoutPDB)).
		Until(cluster.NamespacePDBsChanged, r.Pod.Namespace)
}

func checkMinReplicas(r *review) *rule.Block {
	if r.evictor.MinReplicas < 2 || len(r.Pod.OwnerKinds) != 1 {
		return nil
	}
	replicas := r.view.Moves.ExpectedPodsOf(r.workload, r.Pod.ControllerUID)
	if replicas >= r.evictor.MinReplicas {
		return nil
	}
	return rule.Blocked(rule.TooFewReplicas, "its owner has %d live pods, and minReplicas is %d", replicas, r.evictor.MinReplicas).
		WithRemedy("add a replica with kubectl scale, or lower the evictor's minReplicas").
		Until(cluster.WorkloadChanged, r.workload.ID)
}

func checkMinPodAge(r *review) *rule.Block {
	oldEnough := r.Pod.Created().Add(r.evictor.MinPodAge)
	if r.evictor.MinPodAge == 0 || !oldEnough.After(r.view.Now) {
		return nil
	}
	return rule.Blocked(rule.TooYoung, "it is younger than minPodAge, %v", r.evictor.MinPodAge).UntilTime(oldEnough)
}

// checkNamespaceSelector applies the evictor's namespaceLabelSelector, which the evict annotation does not override.
func checkNamespaceSelector(r *review) *rule.Block {
	if r.evictor.NamespaceLabels.Empty() {
		return nil
	}
	namespace := r.Pod.Namespace
	record, known := r.view.Namespace(namespace)
	switch {
	case !known:
		return rule.Blocked(rule.Protected, "its namespace cannot be checked against namespaceLabelSelector").
			WithRemedy("let Reflex list and watch namespaces; reflex doctor checks that").
			Until(cluster.NamespaceChanged, namespace)
	case !r.evictor.NamespaceLabels.Matches(record.Labels):
		return rule.Blocked(rule.Protected, "its namespace does not match namespaceLabelSelector").
			WithRemedy("label the namespace, or widen the evictor's namespaceLabelSelector").
			Until(cluster.NamespaceChanged, namespace)
	}
	return nil
}
