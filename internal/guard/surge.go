package guard

import (
	"cmp"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// koordinatorMethodLabel is that descheduler's form of cluster.MethodAnnotation.
const koordinatorMethodLabel = "koordinator.sh/evict-policy"

// chooseMethod lets an annotation pick anything but Delete, which would let a pod's
// owner get round its PDB.
func (r *review) chooseMethod() *rule.Block {
	method := cluster.Methods[r.Pod.Labels[koordinatorMethodLabel]]
	if name := annotated(r.Pod, r.owners, func(m *cluster.Marks) string { return m.Method }); name != "" {
		if method = cluster.Methods[name]; method == "" {
			return r.untilOwnersChange(rule.Blocked(rule.BadAnnotation, "%s is %q, but must be Eviction, Soft or Surge", cluster.MethodAnnotation, name))
		}
	}
	if method == "" || method == cluster.Delete {
		method = r.evictor.Method
	}
	if r.EvictionOnly || r.Pod.Finished() && method != cluster.Delete {
		method = cluster.Eviction
	}
	r.move.Method = method
	return nil
}

func (r *review) canSurge() *rule.Block {
	if r.move.Method != cluster.Surge {
		return nil
	}
	unsafe := func(format string, args ...any) *rule.Block {
		return r.untilOwnersChange(rule.Blocked(rule.SurgeUnsafe, "it cannot surge: "+format, args...))
	}
	if r.workload == nil {
		return unsafe("it has no owner to replace it")
	}
	owner := r.view.Owner(r.workload.ID)
	switch {
	case r.workload.Kind != cluster.KindDeployment:
		return unsafe("it belongs to %v, and only a Deployment's pod can be released", r.workload.Ref)
	case owner == nil:
		return unsafe("%v cannot be read", r.workload.Ref)
	case owner.Deployment.Recreates:
		return unsafe("%v has the Recreate strategy", r.workload.Ref)
	}
	if block := cmp.Or(r.sharesVolumes(unsafe), r.keepsSelectors(unsafe)); block != nil {
		return block
	}
	if owner.Deployment.Rolling || r.workload.SeveralRevisions() || r.workload.Expected() > r.view.Replicas(r.workload) {
		return r.untilWorkloadChanges(rule.Blocked(rule.Rollout, "%v is rolling out or scaling", r.workload.Ref))
	}

	_, name := r.workload.Name()
	r.move.Release = &cluster.Release{
		PodUID: r.Pod.UID, Hash: r.Pod.Labels[cluster.HashLabel], ReplicaSetUID: r.Pod.ControllerUID,
		Deployment: name, DeploymentUID: owner.Deployment.UID, Revision: owner.Revision,
		Strategy: r.move.Why.Strategy, Profile: r.move.Why.Profile,
	}
	if r.move.Timeout > 0 {
		r.move.Release.Deadline = r.view.Now.Add(r.move.Timeout).UTC().Truncate(time.Second)
	}
	return nil
}

type blocker func(format string, args ...any) *rule.Block

func (r *review) sharesVolumes(unsafe blocker) *rule.Block {
	for _, key := range r.Pod.Claims {
		if block := r.synced(cluster.KindClaim); block != nil {
			return block
		}
		switch claim := r.view.Claim(key); {
		case claim == nil:
			return unsafe("claim %s cannot be read", key).Until(cluster.ClaimChanged, key)
		case !claim.Shareable:
			return unsafe("claim %s is ReadWriteOnce", key).Until(cluster.ClaimChanged, key)
		}
	}
	if r.Pod.InlineDisk {
		return unsafe("it mounts a disk without a claim")
	}
	return nil
}

// keepsSelectors checks that the pod stays behind its Services and under its PDB
// without its hash label.
func (r *review) keepsSelectors(unsafe blocker) *rule.Block {
	for _, kind := range []cluster.Kind{cluster.KindService, cluster.KindBudget} {
		if block := r.synced(kind); block != nil {
			return block
		}
		if r.view.Source(kind) == cluster.Unavailable {
			return unsafe("%s objects cannot be read", kind.Kind).Until(cluster.SourceChanged, kind.String())
		}
	}
	if service := r.view.ServiceOnHash(r.Pod); service != "" {
		return unsafe("Service %s selects on %s", service, cluster.HashLabel).Until(cluster.ServicesChanged, r.Pod.Namespace)
	}
	budgets := r.view.Budgets(r.Pod)
	if i := slices.IndexFunc(budgets, (*cluster.Budget).ReadsHash); i >= 0 {
		return unsafe("PodDisruptionBudget %s selects on %s", budgets[i].Key, cluster.HashLabel).Until(cluster.NamespaceBudgetsChanged, r.Pod.Namespace)
	}
	return nil
}

// Ending is how a surge is brought to its end.
type Ending uint8

const (
	// Finish evicts the released pod.
	Finish Ending = iota
	// Restore gives it back to its ReplicaSet.
	Restore
)

// EndSurge says how to end the surge of a released pod, or why not yet. With
// giveUp it does not wait for the replacement any longer.
func (g *Guard) EndSurge(view *rule.View, move *cluster.Move, giveUp bool) (Ending, *rule.Block) {
	r := g.newReview(view, &policy.Evictor{}, &rule.Proposal{Pod: move.Victim}, move)
	if block := cmp.Or(r.viewCurrent(), r.ownersKnown(), r.backedOff()); block != nil {
		return 0, block
	}
	held := cmp.Or(r.consent(), r.noOutage(), r.notPaused())
	relieved := view.Relieved(move)
	switch {
	case giveUp && view.OfCurrentReplicaSet(move) && (!relieved || held != nil || r.workload.Ready() == 0):
		return Restore, nil
	case !giveUp && !relieved:
		held = rule.Blocked(rule.Surging, "it runs on until its replacement is Ready")
	case held == nil:
		held = r.disruptionBudget()
	}
	if held != nil {
		return 0, r.untilWorkloadChanges(held)
	}
	return Finish, nil
}
