package cluster

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// Owner is the record of a Deployment, Job or any other object that owns pods.
type Owner struct {
	Ref
	Marks  Marks
	Parent *Ref
	// Revision changes with the pod template, where the kind tells.
	Revision string
	// Deployment is set for that kind.
	Deployment Deployment
	// replicas is how many pods the owner wants, where its kind tells.
	replicas    int
	hasReplicas bool
	// namesNode is set when the pod template has a nodeName.
	namesNode bool
}

// Deployment is what a surge needs to know of one.
type Deployment struct {
	UID types.UID
	// Recreates says that its pods must never run side by side with new ones.
	Recreates bool
	// Rolling says that some pod may be of an older template.
	Rolling bool
}

// NewOwner trims an owner to its record. Of a custom kind only the metadata is
// read. It returns nil for a ReplicaSet that its Deployment speaks for.
func NewOwner(kind Kind, object metav1.Object) *Owner {
	owner := &Owner{
		Ref:    NewRef(kind, Key(object.GetNamespace(), object.GetName())),
		Marks:  newMarks(object.GetAnnotations()),
		Parent: ownerRef(object.GetNamespace(), controllerOf(object.GetOwnerReferences())),
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		owner.Revision = o.Annotations["deployment.kubernetes.io/revision"]
		owner.Deployment = Deployment{
			UID: o.UID, Recreates: o.Spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
			Rolling: o.Status.ObservedGeneration < o.Generation || o.Status.UpdatedReplicas < o.Status.Replicas,
		}
		owner.wants(ptr.Deref(o.Spec.Replicas, 1), &o.Spec.Template)
	case *appsv1.StatefulSet:
		owner.Revision = o.Status.UpdateRevision
		owner.wants(ptr.Deref(o.Spec.Replicas, 1), &o.Spec.Template)
	case *appsv1.DaemonSet:
		owner.Revision = o.Annotations[appsv1.DeprecatedTemplateGeneration]
		owner.wants(o.Status.DesiredNumberScheduled, &o.Spec.Template)
	case *v1.ReplicationController:
		owner.wants(ptr.Deref(o.Spec.Replicas, 1), o.Spec.Template)
	case *batchv1.Job:
		owner.wants(podsWanted(o), &o.Spec.Template)
	case *appsv1.ReplicaSet:
		if owner.Parent != nil && owner.Parent.Kind == KindDeployment {
			if _, ok := deploymentName(o.Name, o.Spec.Template.Labels); ok {
				return nil
			}
			// These are copies of the Deployment's, and outlive the originals.
			owner.Marks = Marks{}
		}
		owner.wants(ptr.Deref(o.Spec.Replicas, 1), &o.Spec.Template)
	}
	if object.GetDeletionTimestamp() != nil {
		owner.replicas, owner.hasReplicas = 0, true
	}
	return owner
}

func (o *Owner) wants(replicas int32, template *v1.PodTemplateSpec) {
	o.replicas, o.hasReplicas = int(replicas), true
	o.namesNode = template != nil && template.Spec.NodeName != ""
}

func podsWanted(job *batchv1.Job) int32 {
	for _, condition := range job.Status.Conditions {
		if condition.Status == v1.ConditionTrue && (condition.Type == batchv1.JobComplete || condition.Type == batchv1.JobFailed) {
			return 0
		}
	}
	if ptr.Deref(job.Spec.Suspend, false) {
		return 0
	}
	wanted := ptr.Deref(job.Spec.Parallelism, 1)
	if job.Spec.Completions != nil {
		wanted = min(wanted, max(*job.Spec.Completions-job.Status.Succeeded, 0))
	}
	return wanted
}

// SetOwner adds or updates an owner.
func (s *State) SetOwner(owner *Owner) {
	old := s.owners[owner.ID]
	s.owners[owner.ID] = owner
	if old != nil && old.Marks == owner.Marks && ptr.Equal(old.Parent, owner.Parent) && old.Revision == owner.Revision && old.Deployment == owner.Deployment &&
		old.replicas == owner.replicas && old.hasReplicas == owner.hasReplicas && old.namesNode == owner.namesNode {
		return
	}
	s.emit(WorkloadChanged|OwnerChanged, owner.ID)
	s.settle(s.workloads[owner.ID])
}

// DeleteOwner removes an owner, and ends the moves that wait for it to make a
// replacement.
func (s *State) DeleteOwner(ref Ref) {
	if s.owners[ref.ID] == nil {
		return
	}
	s.SetOwner(&Owner{Ref: ref, hasReplicas: true})
	delete(s.owners, ref.ID)
	s.emit(WorkloadChanged|OwnerChanged, ref.ID)
}

// Owner returns the owner with a Ref's ID, or nil.
func (s *State) Owner(id string) *Owner { return s.owners[id] }

// Ancestor is one step in a pod's chain of owners. Its Owner is nil when the
// object is not, or not yet, in the state.
type Ancestor struct {
	*Ref
	Owner *Owner
}

// Ancestors returns the pod's owners, nearest first.
func (s *State) Ancestors(pod *Pod) []Ancestor {
	if pod.Controller == nil {
		return nil
	}
	ref := pod.Workload
	if s.owners[pod.Controller.ID] != nil {
		ref = pod.Controller // a ReplicaSet that has lost its Deployment
	}
	// Nothing stops ownerReferences from forming a cycle.
	const maxDepth = 5
	var chain []Ancestor
	for len(chain) < maxDepth {
		owner := s.owners[ref.ID]
		chain = append(chain, Ancestor{Ref: ref, Owner: owner})
		if owner == nil || owner.Parent == nil {
			break
		}
		ref = owner.Parent
	}
	return chain
}

// TemplateNamesNode reports whether the pod's replacement would be created on
// its node without passing through the scheduler.
func (s *State) TemplateNamesNode(pod *Pod) bool {
	if pod.Workload != nil {
		if owner := s.owners[pod.Workload.ID]; owner != nil {
			return owner.namesNode
		}
	}
	return pod.bornBound
}
