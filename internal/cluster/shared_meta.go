package cluster

import (
	"maps"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// SharedMeta is a pod's namespace, labels, annotations and owners. It never changes: a relabelled pod points at
// another SharedMeta. Replicas share one, unless they have identity labels. Then they share only the ReplicaMeta.
type SharedMeta struct {
	*ReplicaMeta
	Labels *PodLabels
}

// ReplicaMeta is all of a SharedMeta but the identity labels.
type ReplicaMeta struct {
	Namespace   string
	Annotations Annotations
	// OwnerKinds has the kind of each ownerReference.
	OwnerKinds []string
	// Controller is nil for a bare pod, and so is Workload.
	Controller    *Ref
	ControllerUID types.UID
	// Uncontrolled is true if no ownerReference has controller: true. Controller is then the first owner.
	Uncontrolled bool
	// Workload is the Deployment for the pods of its ReplicaSets, and otherwise
	// the controller.
	Workload *Ref

	controllerVersion string
	// withoutIdentity is the SharedMeta of the replicas that have no identity labels.
	withoutIdentity *SharedMeta
}

var replicaMetas interner[ReplicaMeta]

func sharedMetaOf(meta *metav1.ObjectMeta) *SharedMeta {
	common := metav1.ObjectMeta{
		Namespace:       meta.Namespace,
		Labels:          meta.Labels,
		Annotations:     relevantAnnotations(meta.Annotations),
		OwnerReferences: meta.OwnerReferences,
	}
	identity := identityLabelsOf(meta.Labels)
	if identity != nil {
		common.Labels = maps.Clone(meta.Labels)
		maps.DeleteFunc(common.Labels, func(key, _ string) bool { return isIdentityKey(key) })
	}
	replica := replicaMetas.intern(&common, func() *ReplicaMeta { return newReplicaMeta(&common) })
	if identity == nil {
		return replica.withoutIdentity
	}
	return &SharedMeta{ReplicaMeta: replica, Labels: &PodLabels{common: replica.withoutIdentity.Labels.common, identity: identity}}
}

// sameMeta reports whether two pods have equal metadata. Unlike ==, it also holds for pods with identity labels.
func (m *SharedMeta) sameMeta(other *SharedMeta) bool {
	return m == other || m.ReplicaMeta == other.ReplicaMeta && m.Labels.equal(other.Labels)
}

func newReplicaMeta(meta *metav1.ObjectMeta) *ReplicaMeta {
	shared := &ReplicaMeta{
		Namespace:   internString(meta.Namespace),
		Annotations: parseAnnotations(meta.Annotations),
	}
	shared.withoutIdentity = &SharedMeta{ReplicaMeta: shared, Labels: &PodLabels{common: sortedLabels(meta.Labels)}}
	for _, owner := range meta.OwnerReferences {
		shared.OwnerKinds = append(shared.OwnerKinds, internString(owner.Kind))
	}
	controller := controllerOf(meta.OwnerReferences)
	if controller == nil {
		return shared
	}
	shared.Controller = ownerRef(meta.Namespace, controller)
	shared.ControllerUID = controller.UID
	shared.controllerVersion = internString(controller.APIVersion)
	shared.Uncontrolled = !ptr.Deref(controller.Controller, false)
	shared.Workload = shared.Controller
	if name, ok := deploymentName(controller.Name, meta.Labels); ok && shared.Controller.Kind == KindReplicaSet {
		shared.Workload = new(NewRef(KindDeployment, Key(meta.Namespace, name)))
	}
	return shared
}

// deploymentName recovers a Deployment's name from its ReplicaSet's. A pod
// therefore has the same workload whether or not ReplicaSets can be read, and
// whichever of the two arrives first.
func deploymentName(replicaSet string, labels map[string]string) (string, bool) {
	hash := labels[HashLabel]
	if hash == "" {
		return "", false
	}
	return strings.CutSuffix(replicaSet, "-"+hash)
}

// Subject returns the pod's workload. For a bare pod it returns a Ref to the pod's own name, because
// an operator may create the pod again under that name.
func (p *Pod) Subject() *Ref {
	if p.Workload == nil {
		return new(NewRef(KindPod, p.Key))
	}
	return p.Workload
}

// OwnedBy reports whether the pod's controller is of the given kind.
func (m *SharedMeta) OwnedBy(kind Kind) bool {
	return m.Controller != nil && m.Controller.Kind == kind
}

// podRevision distinguishes the pods of one rollout from those of the next. A Deployment has one
// ReplicaSet for each revision, while a StatefulSet or a DaemonSet labels its pods with a hash.
type podRevision struct {
	controller types.UID
	hash       string
}

func (m *SharedMeta) revision() podRevision {
	return podRevision{controller: m.ControllerUID, hash: m.Labels.Get(appsv1.ControllerRevisionHashLabelKey)}
}
