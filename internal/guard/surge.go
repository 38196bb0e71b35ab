package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/replacement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// checkSurge blocks a surge that would be unsafe. Otherwise it fills in the record that the released pod will carry.
func checkSurge(r *review) *rule.Block {
	if r.move.Method != moves.Surge {
		return nil
	}
	if block := checkSurgePermitted(r); block != nil {
		return block
	}
	support := replacement.CanSurge(r.view.Reader, r.view.Moves, r.Pod)
	if support.Deployment == nil {
		return cannotSurge(r, "%s", support.WhyNot)
	}
	if block := cmp.Or(checkSurgeVolumes(r), checkSurgeSelectors(r)); block != nil {
		return block
	}
	if support.Unsettled {
		return r.untilWorkloadChanges(rule.Blocked(rule.Rollout, "%v is rolling out or scaling", r.workload.Ref))
	}

	_, name := r.workload.Name()
	r.move.Surge = &cluster.SurgeRecord{
		PodUID:        r.Pod.UID,
		Hash:          r.Pod.Labels.Get(cluster.HashLabel),
		ReplicaSetUID: r.Pod.ControllerUID,
		Deployment:    name,
		DeploymentUID: support.Deployment.UID,
		Revision:      support.Deployment.Revision,
		Strategy:      r.move.Why.Strategy,
		Profile:       r.move.Why.Profile,
		ProfileIndex:  r.move.Why.ProfileIndex,
		Instance:      r.checker.Instance,
	}
	if r.move.Timeout > 0 {
		r.move.Surge.Deadline = r.view.Now.Add(r.move.TimeLimit()).UTC().Truncate(time.Second)
	}
	return nil
}

// cannotSurge returns the block for a pod that cannot run beside its replacement.
func cannotSurge(r *review, format string, args ...any) *rule.Block {
	block := rule.Blocked(rule.SurgeUnsafe, "it cannot surge: "+format, args...).
		WithRemedy("fix what the reason names, or annotate the workload with %s=Eviction", cluster.MethodAnnotation)
	return r.untilOwnersChange(block)
}

// checkSurgeVolumes makes sure that the pod and its replacement can mount their volumes at the same time.
func checkSurgeVolumes(r *review) *rule.Block {
	for _, key := range r.Pod.PVCs {
		if block := r.checkSynced(cluster.KindPVC); block != nil {
			return block
		}
		pvc := r.view.PVC(key)
		if pvc == nil {
			return cannotSurge(r, "claim %s cannot be read", key).Until(cluster.PVCChanged, key)
		}
		if !pvc.Shareable {
			return cannotSurge(r, "claim %s is ReadWriteOnce", key).Until(cluster.PVCChanged, key)
		}
	}
	if r.Pod.InlineDisk {
		return cannotSurge(r, "it mounts a disk without a claim")
	}
	return nil
}

// checkSurgeSelectors makes sure that the pod stays behind its Services and under its PDB when it is
// released, which takes its pod-template-hash label away.
func checkSurgeSelectors(r *review) *rule.Block {
	for _, kind := range []cluster.Kind{cluster.KindService, cluster.KindPDB} {
		if block := r.checkSynced(kind); block != nil {
			return block
		}
		if r.view.Source(kind) == cluster.Unavailable {
			return cannotSurge(r, "%s objects cannot be read", kind.Kind).Until(cluster.SourceChanged, kind.String())
		}
	}
	if service := r.view.ServiceOnHash(r.Pod); service != "" {
		return cannotSurge(r, "Service %s selects on %s", service, cluster.HashLabel).
			Until(cluster.ServicesChanged, r.Pod.Namespace)
	}
	pdbs := r.view.PDBs(r.Pod)
	if i := slices.IndexFunc(pdbs, (*cluster.PDB).ReadsHash); i >= 0 {
		return cannotSurge(r, "PodDisruptionBudget %s selects on %s", pdbs[i].Key, cluster.HashLabel).
			Until(cluster.NamespacePDBsChanged, r.Pod.Namespace)
	}
	return nil
}
