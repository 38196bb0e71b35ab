package guard

import (
	"cmp"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// koordinatorMethodLabel is the Koordinator descheduler's form of cluster.MethodAnnotation.
const koordinatorMethodLabel = "koordinator.sh/evict-policy"

// chooseMethod sets how the pod is made to leave. An annotation may override the policy with any method
// but Delete, which would let a pod's owner get round its PDB.
func chooseMethod(r *review) *rule.Block {
	method := moves.Methods[r.Pod.Labels.Get(koordinatorMethodLabel)]
	annotation := inheritedAnnotation(r.Pod, r.owners, func(a *cluster.Annotations) string { return a.Method })
	if annotation != "" {
		method = moves.Methods[annotation]
		if method == "" {
			block := rule.Blocked(rule.BadAnnotation, "%s is %q, but must be Eviction, Soft, Surge or PreferSurge",
				cluster.MethodAnnotation, annotation)
			return r.untilOwnersChange(block)
		}
	}
	if method == "" || method == moves.Delete {
		method = cmp.Or(r.Eviction.Method, evictorMethod(r))
	}
	// A finished pod serves nothing, so a gentler method has no point.
	finishedAndNotDeleted := r.Pod.Finished() && method != moves.Delete
	if r.Eviction.ByEvictionAPI || finishedAndNotDeleted {
		method = moves.Eviction
	}
	if method == moves.PreferSurge {
		method = moves.Eviction
		// A controller that takes evictions over keeps its pod serving by itself.
		worthASurge := r.Pod.Ready && !r.Pod.Annotations.RequestOnly
		if worthASurge && !r.surgeRuledOut {
			method = moves.Surge
			r.mayFallBack = true
		}
	}
	r.move.Method = method
	return nil
}

// evictorMethod returns loneReplicaEvictionPolicy for the only replica of a Deployment, and otherwise evictionPolicy.
func evictorMethod(r *review) moves.Method {
	if r.workload == nil || r.workload.Kind != cluster.KindDeployment {
		return r.evictor.Method
	}
	if replicas, declared := r.view.DeclaredReplicas(r.workload); declared && replicas == 1 {
		return cmp.Or(r.evictor.LoneReplicaMethod, r.evictor.Method)
	}
	return r.evictor.Method
}
