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

// Pod is the small record kept in place of a v1.Pod. The state updates it in
// place, so a *Pod stands for one pod for that pod's whole life.
type Pod struct {
	*Identity
	*Template
	Status *Status
	// Key is "namespace/name".
	Key string
	UID types.UID
	// Node is empty until the pod is bound.
	Node string
	*Particulars

	created, started uint32 // Unix seconds, which is all that the API records
	bound            int64  // Unix nanoseconds
	transitions      transitions
	App, Init        Containers
	restarts         *restartLog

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
	// sent is set on the replacement of an optional move.
	sent bool
}

// Particulars are what most pods have none of, and so need no room for. They never change.
type Particulars struct {
	// NamedNode is the one node that the pod's affinity allows by name.
	NamedNode string
	// Nominated is the node on which the scheduler is clearing room for it.
	Nominated string
	// Claims are the keys of its PersistentVolumeClaims.
	Claims []string
	// Release is set while the pod is released from its ReplicaSet.
	Release *Release
	// resized is set while the pod holds other room than its spec asks for.
	resized *Usage
}

var noParticulars Particulars

func (p Particulars) shared() *Particulars {
	if p.NamedNode == "" && p.Nominated == "" && p.Claims == nil && p.Release == nil && p.resized == nil {
		return &noParticulars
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
	meta, release := &pod.ObjectMeta, ReleaseOf(&pod.ObjectMeta)
	if release != nil {
		meta = release.undone(*meta)
	}
	p := &Pod{
		Identity:        identityOf(meta),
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
	own := Particulars{Release: release}
	p.Template, own.NamedNode = templateOf(pod)
	p.Status, p.transitions = statusOf(&pod.Status)
	if p.Node == "" && !p.gated && !p.Finished() && !p.Terminating && release == nil {
		own.Nominated = pod.Status.NominatedNodeName
	}
	if resizing(pod) {
		own.resized = new(heldBy(pod))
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
		if claim := pod.Spec.Volumes[i].PersistentVolumeClaim; claim != nil {
			own.Claims = append(own.Claims, Key(pod.Namespace, claim.ClaimName))
		}
	}
	p.Particulars = own.shared()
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

// Sent reports whether the pod is the replacement of an optional move.
func (p *Pod) Sent() bool { return p.sent }

// Finished reports whether the pod has stopped for good.
func (p *Pod) Finished() bool { return p.Phase == Succeeded || p.Phase == Failed }

// Leaving reports whether the pod is on its way out, by our eviction or anyone
// else's. Rules count such a pod as gone.
func (p *Pod) Leaving() bool { return p.Terminating || p.evicting || p.Release != nil }

// Live reports whether the pod is neither finished nor leaving.
func (p *Pod) Live() bool { return !p.Finished() && !p.Leaving() }

// Fixture reports whether the pod belongs to its node, and stays when that is drained.
func (p *Pod) Fixture() bool { return p.Marks.Static || p.OwnedBy(KindDaemonSet) }

// Tenant reports whether the pod keeps its node from being empty.
func (p *Pod) Tenant() bool { return p.Live() && !p.Fixture() }

// differs reports whether anything but the restart counts has changed.
func (p *Pod) differs(other *Pod) bool {
	return !p.placesLike(other) || p.started != other.started || p.QoS != other.QoS || p.Phase != other.Phase || p.Ready != other.Ready ||
		p.Status != other.Status || p.Resized != other.Resized || p.transitions != other.transitions ||
		p.App.CrashLooping != other.App.CrashLooping || p.Init.CrashLooping != other.Init.CrashLooping
}

func without[T comparable](list []T, item T) []T {
	if i := slices.Index(list, item); i >= 0 {
		return slices.Delete(list, i, i+1)
	}
	return list
}
