package replacement

import (
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// checkReplicaSet also handles Deployments and ReplicationControllers. Each creates a pod as soon
// as the victim starts terminating. A Deployment never changes the template of a ReplicaSet, so its
// pods come back at their own revision, even while it is paused with a new one staged.
func checkReplicaSet(e *eviction, p *Prediction) {
	p.Revision = e.victim.Labels.Get(cluster.HashLabel)
	deployment := deploymentOf(e.reader, e.victim)
	if deployment != nil && deployment.Deployment.Rolling && !deployment.Deployment.Paused {
		// The rollout may scale the victim's ReplicaSet down, instead of replacing the pod.
		addUnsettledRisk(e, p)
	}
	if e.owner != nil && templateWasEdited(e.owner, e.victim) {
		p.addRisk(NewRevision, "the pod template of %v has changed since the pod was created; "+
			"replace its pods yourself with kubectl delete pod", &e.owner.Ref)
	}
}

// deploymentOf returns nil if the pod has no Deployment that can be read.
func deploymentOf(reader *cluster.Reader, pod *cluster.Pod) *cluster.Owner {
	owner := reader.Controller(pod)
	if owner != nil && owner.Parent != nil && owner.Kind == cluster.KindReplicaSet {
		owner = reader.Owner(owner.Parent.ID)
	}
	if owner == nil || owner.Kind != cluster.KindDeployment {
		return nil
	}
	return owner
}

// templateWasEdited reports whether a standalone ReplicaSet or ReplicationController has another template
// than the pod was created from. Anyone may edit that template, and neither the owner nor its pods record
// a revision, so the template is compared with the pod.
func templateWasEdited(owner *cluster.Owner, pod *cluster.Pod) bool {
	standalone := owner.Parent == nil && (owner.Kind == cluster.KindReplicaSet || owner.Kind == cluster.KindReplicationController)
	if !standalone {
		return false
	}
	template := owner.Template.Decode()
	spec := pod.Spec.Decode()
	if asksForOtherPlacement(template, spec) {
		return true
	}
	return slices.ContainsFunc(cluster.ContainersOf(template), func(wanted *v1.Container) bool {
		running := containerNamed(spec, wanted.Name)
		if running == nil || running.Image != wanted.Image {
			return true
		}
		sameSize := containsResources(running.Resources.Requests, wanted.Resources.Requests) &&
			containsResources(running.Resources.Limits, wanted.Resources.Limits)
		return !sameSize && !pod.Resized
	})
}

// asksForOtherPlacement reports whether the template has a scheduling constraint that the pod lacks. The
// reverse does not count, because admission may add to any of these fields.
func asksForOtherPlacement(template, running *v1.PodSpec) bool {
	wantedAffinity := ptr.Deref(template.Affinity, v1.Affinity{})
	actualAffinity := ptr.Deref(running.Affinity, v1.Affinity{})
	lacksToleration := func(toleration v1.Toleration) bool {
		return !slices.ContainsFunc(running.Tolerations, func(other v1.Toleration) bool { return other.MatchToleration(&toleration) })
	}
	switch {
	case !labels.ValidatedSetSelector(template.NodeSelector).Matches(labels.Set(running.NodeSelector)):
		return true
	case slices.ContainsFunc(template.Tolerations, lacksToleration):
		return true
	case !equality.Semantic.DeepDerivative(wantedAffinity, actualAffinity):
		return true
	case !equality.Semantic.DeepDerivative(template.TopologySpreadConstraints, running.TopologySpreadConstraints):
		return true
	}
	return template.PriorityClassName != "" && template.PriorityClassName != running.PriorityClassName
}

// containsResources reports whether actual has every wanted value. It may have more, which admission added.
func containsResources(actual, wanted v1.ResourceList) bool {
	for name, amount := range wanted {
		if !amount.Equal(actual[name]) {
			return false
		}
	}
	return true
}
