package cluster

import (
	"reflect"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"
)

// Owner is the record of a Deployment, Job or any other object that owns pods. It never
// changes: each version of the object is a new *Owner.
type Owner struct {
	Ref
	UID         types.UID
	Annotations Annotations
	Parent      *Ref
	// Revision changes with the pod template. It is empty for a kind that records no revision.
	Revision string
	// Template is the spec of the pod template. It is zero for a custom kind and a CronJob.
	Template EncodedSpec
	// MinReady is minReadySeconds.
	MinReady time.Duration
	// CreateFailure is the message of a ReplicaFailure condition, which says that the API
	// server refuses the controller's new pods.
	CreateFailure string
	Deleting      bool
	// Gated says that the pod template has schedulingGates.
	Gated bool

	// Each of the next three fields is set only for an owner of that kind.
	Deployment  Deployment
	StatefulSet *StatefulSet
	Job         *Job
	// DaemonSetSurges says that maxSurge lets a DaemonSet start a new pod beside a terminating one.
	DaemonSetSurges bool

	// replicas is how many pods the owner wants, if hasReplicas.
	replicas    int
	hasReplicas bool
	// namesNode is set when the pod template has a nodeName.
	namesNode bool
	// templateAsksToMove is set when the pod template has the MoveAnnotation.
	templateAsksToMove bool
}

// Deployment holds the fields that only a Deployment has.
type Deployment struct {
	// Recreates is true for the Recreate strategy, under which old and new pods must never run together.
	Recreates bool
	// Rolling says that some pod may be of an older template.
	Rolling bool
	Paused  bool
}

// StatefulSet holds the fields that only a StatefulSet has. The update revision is the Owner's Revision.
type StatefulSet struct {
	Parallel bool
	// The set wants the ordinals from FirstOrdinal up to, but not including, EndOrdinal.
	FirstOrdinal, EndOrdinal int
	// Partition is how many pods, counted from the first, stay at CurrentRevision.
	Partition       int
	CurrentRevision string
	// StatusOutdated says that the controller has not seen the latest spec yet.
	StatusOutdated bool
}

// NewOwner trims an owner to its record. For a custom kind it reads only the metadata. It returns nil
// for a ReplicaSet that is named after its Deployment, because the Deployment's record is used instead.
func NewOwner(kind Kind, object metav1.Object) *Owner {
	owner := &Owner{
		Ref:         NewRef(kind, Key(object.GetNamespace(), object.GetName())),
		UID:         object.GetUID(),
		Annotations: parseAnnotations(object.GetAnnotations()),
		Parent:      ownerRef(object.GetNamespace(), controllerOf(object.GetOwnerReferences())),
		Deleting:    object.GetDeletionTimestamp() != nil,
	}
	switch o := object.(type) {
	case *appsv1.Deployment:
		owner.readDeployment(o)
	case *appsv1.ReplicaSet:
		if namedAfterDeployment(o, owner.Parent) {
			return nil
		}
		owner.readReplicaSet(o)
	case *appsv1.StatefulSet:
		owner.readStatefulSet(o)
	case *appsv1.DaemonSet:
		owner.readDaemonSet(o)
	case *v1.ReplicationController:
		owner.readReplicationController(o)
	case *batchv1.Job:
		owner.Job = newJob(o)
		owner.setDesiredPods(podsWanted(o), &o.Spec.Template, 0)
	}
	if owner.Deleting {
		owner.replicas = 0
		owner.hasReplicas = true
	}
	return owner
}

func (o *Owner) setDesiredPods(replicas int32, template *v1.PodTemplateSpec, minReadySeconds int32) {
	o.replicas = int(replicas)
	o.hasReplicas = true
	o.MinReady = time.Duration(minReadySeconds) * time.Second
	if template != nil {
		o.Template = encodeOwnerTemplate(&template.Spec)
		o.Gated = len(template.Spec.SchedulingGates) > 0
		o.namesNode = template.Spec.NodeName != ""
		o.templateAsksToMove = asksToMove(template.Annotations)
	}
}

func (o *Owner) readDeployment(deployment *appsv1.Deployment) {
	spec, status := &deployment.Spec, &deployment.Status
	o.Revision = Shorten(deployment.Annotations["deployment.kubernetes.io/revision"])
	o.Deployment = Deployment{
		Recreates: spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType,
		Rolling:   status.ObservedGeneration < deployment.Generation || status.UpdatedReplicas < status.Replicas,
		Paused:    spec.Paused,
	}
	o.setDesiredPods(ptr.Deref(spec.Replicas, 1), &spec.Template, spec.MinReadySeconds)
	for _, condition := range status.Conditions {
		if condition.Type == appsv1.DeploymentReplicaFailure {
			o.readReplicaFailure(condition.Status, condition.Reason, condition.Message)
		}
	}
}

// namedAfterDeployment reports whether the ReplicaSet's name leads to its Deployment. It does
// not if the Deployment's name is so long that it was cut short, or if the set was adopted.
func namedAfterDeployment(set *appsv1.ReplicaSet, parent *Ref) bool {
	if parent == nil || parent.Kind != KindDeployment {
		return false
	}
	name, derived := deploymentName(set.Name, set.Spec.Template.Labels)
	return derived && parent.Key() == Key(set.Namespace, name)
}

func (o *Owner) readReplicaSet(set *appsv1.ReplicaSet) {
	if o.Parent != nil && o.Parent.Kind == KindDeployment {
		// The ReplicaSet's annotations are copied from the Deployment, and stay after they are removed there.
		o.Annotations = Annotations{}
	}
	o.setDesiredPods(ptr.Deref(set.Spec.Replicas, 1), &set.Spec.Template, set.Spec.MinReadySeconds)
	for _, condition := range set.Status.Conditions {
		if condition.Type == appsv1.ReplicaSetReplicaFailure {
			o.readReplicaFailure(condition.Status, condition.Reason, condition.Message)
		}
	}
}

func (o *Owner) readReplicationController(controller *v1.ReplicationController) {
	o.setDesiredPods(ptr.Deref(controller.Spec.Replicas, 1), controller.Spec.Template, controller.Spec.MinReadySeconds)
	for _, condition := range controller.Status.Conditions {
		if condition.Type == v1.ReplicationControllerReplicaFailure {
			o.readReplicaFailure(condition.Status, condition.Reason, condition.Message)
		}
	}
}

func (o *Owner) readReplicaFailure(status v1.ConditionStatus, reason, message string) {
	if status == v1.ConditionTrue && reason != "FailedDelete" {
		o.CreateFailure = shortenTo(reason+": "+message, maxMessageLength)
	}
}

func (o *Owner) readStatefulSet(set *appsv1.StatefulSet) {
	replicas := ptr.Deref(set.Spec.Replicas, 1)
	first := ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
	rollingUpdate := ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
	o.Revision = set.Status.UpdateRevision
	o.StatefulSet = &StatefulSet{
		Parallel:        set.Spec.PodManagementPolicy == appsv1.ParallelPodManagement,
		FirstOrdinal:    int(first),
		EndOrdinal:      int(first) + int(replicas),
		Partition:       int(ptr.Deref(rollingUpdate.Partition, 0)),
		CurrentRevision: set.Status.CurrentRevision,
		StatusOutdated:  set.Status.ObservedGeneration > 0 && set.Status.ObservedGeneration < set.Generation,
	}
	o.setDesiredPods(replicas, &set.Spec.Template, set.Spec.MinReadySeconds)
}

func (o *Owner) readDaemonSet(set *appsv1.DaemonSet) {
	o.Revision = Shorten(set.Annotations[appsv1.DeprecatedTemplateGeneration])
	o.setDesiredPods(set.Status.DesiredNumberScheduled, &set.Spec.Template, set.Spec.MinReadySeconds)
	strategy := set.Spec.UpdateStrategy
	if strategy.Type != appsv1.OnDeleteDaemonSetStrategyType && strategy.RollingUpdate != nil {
		// The only errors are for a value that is missing or invalid, which means no surge.
		surge, _ := intstr.GetScaledValueFromIntOrPercent(strategy.RollingUpdate.MaxSurge, 100, true)
		o.DaemonSetSurges = surge > 0
	}
}

func (o *Owner) equal(other *Owner) bool { return reflect.DeepEqual(o, other) }
