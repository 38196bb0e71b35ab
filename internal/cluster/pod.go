package cluster

import (
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// QoS orders the quality-of-service classes, first to be evicted first.
type QoS uint8

const (
	BestEffort QoS = iota
	Burstable
	Guaranteed
)

// Pod is the small record kept in place of a v1.Pod. Once it is in a store it never changes: each
// update is a new *Pod, and Same tells whether two records are of one pod.
type Pod struct {
	*SharedMeta
	*Template
	Status *Status
	// Key is "namespace/name".
	Key string
	UID types.UID
	// Node is empty until the pod is bound.
	Node string
	*RareFields

	created, started uint32 // Unix seconds, which is all that the API records
	bound            int64  // Unix nanoseconds
	transitions      transitions
	App, Init        Containers
	restarts         *restartLog
	// serial is set by the store. It distinguishes a pod from an earlier one with the same name.
	serial uint32

	QoS         QoS
	Phase       Phase
	Ready       bool
	Terminating bool
	// Assumed marks the stand-in for a replacement that is not bound yet.
	Assumed bool
	// Resized says that its resources may have been changed in place, and Defaulted that a
	// LimitRange supplied some of them. Either way a new pod may get others.
	Resized, Defaulted bool
	createdWithNode    bool
	// evicting is set while Reflex is making the pod leave.
	evicting bool
	// gated is set while scheduling gates hold the pod back.
	gated bool
	// rebalanced is set on the replacement of an optional move.
	rebalanced bool
}

// RareFields are the fields that most pods leave empty. Those pods share one empty value, which saves
// memory. A RareFields never changes.
type RareFields struct {
	// NamedNode is the one node that the pod's affinity allows by name.
	NamedNode string
	// Nominated is the node on which the scheduler is preempting pods for this one.
	Nominated string
	// PVCs are the keys of its PersistentVolumeClaims.
	PVCs []string
	// Surge is set while the pod is released from its ReplicaSet.
	Surge *SurgeRecord
	// Request is set if the pod has a MoveAnnotation that does not say no.
	Request *AnnotatedRequest
	// resized is set during an in-place resize, while the pod holds other resources than its spec requests.
	resized *Requested
}

var noRareFields RareFields

// shared returns a pointer to the fields, which is the shared empty value if none of them is set.
func (p RareFields) shared() *RareFields {
	if p.NamedNode == "" && p.Nominated == "" && p.PVCs == nil && p.Surge == nil && p.Request == nil && p.resized == nil {
		return &noRareFields
	}
	return new(p)
}

func seconds(t time.Time) uint32 { return uint32(max(t.Unix(), 0)) }

// Phase is v1.PodPhase in one byte.
type Phase uint8

const (
	Pending Phase = iota
	Running
	Succeeded
	Failed
	Unknown
)

var (
	phases = map[v1.PodPhase]Phase{v1.PodRunning: Running, v1.PodSucceeded: Succeeded, v1.PodFailed: Failed, v1.PodUnknown: Unknown}
	qos    = map[v1.PodQOSClass]QoS{v1.PodQOSBurstable: Burstable, v1.PodQOSGuaranteed: Guaranteed}
)

// NewPod trims a pod to its record.
func NewPod(pod *v1.Pod) *Pod {
	meta := &pod.ObjectMeta
	surge := SurgeRecordOf(meta)
	if surge != nil {
		meta = surge.originalMeta(*meta)
	}
	p := &Pod{
		SharedMeta:      sharedMetaOf(meta),
		Key:             Key(pod.Namespace, pod.Name),
		UID:             pod.UID,
		Node:            pod.Spec.NodeName,
		created:         seconds(pod.CreationTimestamp.Time),
		started:         seconds(pod.CreationTimestamp.Time),
		QoS:             qos[pod.Status.QOSClass],
		Phase:           phases[pod.Status.Phase],
		Terminating:     pod.DeletionTimestamp != nil,
		createdWithNode: createdWithNode(pod),
		Resized:         mayBeResized(pod),
		Defaulted:       defaultedByLimitRange(pod),
		gated:           len(pod.Spec.SchedulingGates) > 0,
	}
	rare := RareFields{Surge: surge, Request: annotatedRequestOf(pod)}
	p.Template, rare.NamedNode = templateOf(pod)
	p.Status, p.transitions = statusOf(&pod.Status)
	if p.Node == "" && !p.gated && !p.Finished() && !p.Terminating && surge == nil {
		rare.Nominated = pod.Status.NominatedNodeName
	}
	if resizing(pod) {
		rare.resized = new(requestedByBoundPod(pod))
	}
	if pod.Status.StartTime != nil {
		p.started = seconds(pod.Status.StartTime.Time)
	}
	for i := range pod.Status.Conditions {
		if condition := &pod.Status.Conditions[i]; condition.Type == v1.PodReady {
			p.Ready = condition.Status == v1.ConditionTrue && !p.Finished()
		}
	}
	for i := range pod.Spec.Volumes {
		if pvc := pod.Spec.Volumes[i].PersistentVolumeClaim; pvc != nil {
			rare.PVCs = append(rare.PVCs, Key(pod.Namespace, pvc.ClaimName))
		}
	}
	p.RareFields = rare.shared()
	p.App = p.readContainers(pod.Status.ContainerStatuses, false)
	p.Init = p.readContainers(pod.Status.InitContainerStatuses, true)
	return p
}

// Name is the pod's name without its namespace.
func (p *Pod) Name() string { return p.Key[len(p.Namespace)+1:] }

// Created is the pod's creationTimestamp.
func (p *Pod) Created() time.Time { return time.Unix(int64(p.created), 0) }

// Started is when the kubelet took the pod on, or else when it was created.
func (p *Pod) Started() time.Time { return time.Unix(int64(p.started), 0) }

// BoundAfter returns when the watch showed the pod being bound, if that was
// after t.
func (p *Pod) BoundAfter(t time.Time) (time.Time, bool) {
	bound := time.Unix(0, p.bound)
	return bound, p.bound != 0 && bound.After(t)
}

// WasRebalanced reports whether the pod is the replacement of an optional move.
func (p *Pod) WasRebalanced() bool { return p.rebalanced }

// Finished reports whether the pod has stopped for good.
func (p *Pod) Finished() bool { return p.Phase == Succeeded || p.Phase == Failed }

// Idle reports whether the pod has yet to start, or has finished. Removing it interrupts no service.
func (p *Pod) Idle() bool { return p.Phase == Pending || p.Finished() }

// Leaving reports whether the pod is on its way out, by our eviction or anyone
// else's. Rules count such a pod as gone.
func (p *Pod) Leaving() bool { return p.Terminating || p.evicting || p.Surge != nil }

// Live reports whether the pod is neither finished nor leaving.
func (p *Pod) Live() bool { return !p.Finished() && !p.Leaving() }

// IsDaemonOrStatic reports whether the pod belongs to its node, and stays when that is drained.
func (p *Pod) IsDaemonOrStatic() bool { return p.Annotations.Static || p.OwnedBy(KindDaemonSet) }

// NeedsDrain reports whether the pod keeps its node from being empty.
func (p *Pod) NeedsDrain() bool { return p.Live() && !p.IsDaemonOrStatic() }

// differs reports whether anything but the restart counts has changed.
func (p *Pod) differs(other *Pod) bool {
	sameProgress := p.started == other.started && p.Phase == other.Phase && p.Ready == other.Ready
	sameStatus := p.Status == other.Status && p.transitions == other.transitions
	sameResources := p.QoS == other.QoS && p.Resized == other.Resized
	sameCrashLoops := p.App.CrashLooping == other.App.CrashLooping && p.Init.CrashLooping == other.Init.CrashLooping
	same := p.samePlacement(other) && sameProgress && sameStatus && sameResources && sameCrashLoops
	return !same || !p.Request.equal(other.Request)
}

// PodID identifies one pod of a store through all its updates.
type PodID struct {
	Key    string
	serial uint32
}

// ID returns the pod's ID. A stand-in has the key of the pod that it replaces, but another ID.
func (p *Pod) ID() PodID { return PodID{Key: p.Key, serial: p.serial} }

// Same reports whether two records are of the same pod. Either may be nil. A stand-in has only one record.
func (p *Pod) Same(other *Pod) bool {
	if p == nil || other == nil || p.Assumed || other.Assumed {
		return p == other
	}
	return p.serial == other.serial && p.Key == other.Key
}

// Interchangeable reports whether two pods fit the same nodes.
func (p *Pod) Interchangeable(other *Pod) bool {
	return p.sameMeta(other.SharedMeta) && p.Template == other.Template && p.NamedNode == other.NamedNode &&
		p.Nominated == other.Nominated && slices.Equal(p.PVCs, other.PVCs)
}

// samePlacement reports whether two versions of a pod look the same to placement.
func (p *Pod) samePlacement(other *Pod) bool {
	sameProgress := p.gated == other.gated && p.Finished() == other.Finished() && p.Terminating == other.Terminating
	sameRoom := p.Node == other.Node && p.Held().equal(other.Held())
	return p.Interchangeable(other) && sameProgress && sameRoom && (p.Surge == nil) == (other.Surge == nil)
}

// Reference names the pod in an Event or a record.
func (p *Pod) Reference() v1.ObjectReference {
	return v1.ObjectReference{
		APIVersion: "v1",
		Kind:       KindPod.Kind,
		Namespace:  p.Namespace,
		Name:       p.Name(),
		UID:        p.UID,
	}
}
