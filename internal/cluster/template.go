package cluster

import (
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/utils/ptr"
)

// Template is the part of a pod's spec that decides whether it may move and
// where to. Like SharedMeta it is shared and never changes.
type Template struct {
	Scheduler string
	Priority  int32
	// HasPriority is false only where priority admission is off.
	HasPriority bool
	*Demand
	HostPorts []HostPort
	// Images has one entry for each container.
	Images []ImageID

	*NodeTerms
	// Hostname is set when the nodeSelector or node affinity asks for one host.
	Hostname string
	Terms    []Term
	Spreads  []v1.TopologySpreadConstraint

	LocalStorage LocalStorage
	DeviceClaims bool
	// InlineDisk is set for a cloud or network disk mounted without a PVC.
	InlineDisk bool
	// EphemeralVolumes name the volumes that get a new PVC with each pod.
	EphemeralVolumes []string
	// Grouped is set for a pod that is scheduled together with others.
	Grouped bool

	// RunsOnce is set for the restart policies Never and OnFailure.
	RunsOnce bool
	// GraceSeconds is terminationGracePeriodSeconds.
	GraceSeconds int64
	Quota        QuotaTraits
	// Spec is what the Template was made from.
	Spec EncodedSpec

	// spreadSelectors are those of Spreads, without their matchLabelKeys.
	spreadSelectors []labels.Selector
	// selectorKeys are the labels by which its Terms and Spreads select pods.
	selectorKeys []string
}

// NodeTerms say which nodes a pod accepts. Templates share them, because most workloads have the same.
type NodeTerms struct {
	NodeAffinity
	tolerations []v1.Toleration
}

func nodeTermsOf(spec *v1.PodSpec, affinity *v1.NodeAffinity) *NodeTerms {
	relevant := &v1.PodSpec{
		NodeSelector: spec.NodeSelector,
		Affinity:     &v1.Affinity{NodeAffinity: affinity},
		Tolerations:  spec.Tolerations,
	}
	return nodeTerms.intern(relevant, func() *NodeTerms {
		return &NodeTerms{NodeAffinity: NewNodeAffinity(spec.NodeSelector, affinity), tolerations: spec.Tolerations}
	})
}

// HostPort is a port on the node. An empty IP stands for all of them.
type HostPort struct {
	IP       string
	Protocol v1.Protocol
	Port     int32
}

var (
	templates interner[Template]
	nodeTerms interner[NodeTerms]
)

// Tolerates reports whether the pod tolerates the taint.
func (t *NodeTerms) Tolerates(taint *v1.Taint) bool {
	// A cluster that stores an Lt or Gt toleration has those operators on.
	const comparisonOperators = true
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), t.tolerations, taint, comparisonOperators)
}

// templateOf returns the pod's Template, and the node that its affinity names, if any. That node stays
// out of the Template so that a DaemonSet's pods can share one.
func templateOf(pod *v1.Pod) (template *Template, namedNode string) {
	spec := trimSpec(&pod.Spec)
	spec.Volumes = trimVolumes(pod)
	if pod.Spec.NodeName != "" {
		spec.Tolerations = dropReservedToleration(spec.Tolerations)
	}
	spec.Affinity, namedNode = splitNamedNode(spec.Affinity)
	claimExtendedResources(spec, pod.Status.ExtendedResourceClaimStatus)
	return NewTemplate(spec), namedNode
}

// NewTemplate returns the Template of a trimmed spec, such as one that was decoded from another
// Template and changed. The caller must not change the spec afterwards.
func NewTemplate(spec *v1.PodSpec) *Template {
	return templates.intern(spec, func() *Template { return newTemplate(spec) })
}

func newTemplate(spec *v1.PodSpec) *Template {
	pod := &v1.Pod{Spec: *spec}
	affinity := ptr.Deref(spec.Affinity, v1.Affinity{})
	t := &Template{
		Scheduler:    spec.SchedulerName,
		Priority:     ptr.Deref(spec.Priority, 0),
		HasPriority:  spec.Priority != nil,
		Demand:       demandOf(spec),
		NodeTerms:    nodeTermsOf(spec, affinity.NodeAffinity),
		Hostname:     onlyHost(spec.NodeSelector, affinity.NodeAffinity),
		Terms:        newTerms(&affinity),
		Spreads:      spec.TopologySpreadConstraints,
		DeviceClaims: len(spec.ResourceClaims) > 0,
		Grouped:      spec.SchedulingGroup != nil,
		RunsOnce:     spec.RestartPolicy == v1.RestartPolicyNever || spec.RestartPolicy == v1.RestartPolicyOnFailure,
		GraceSeconds: ptr.Deref(spec.TerminationGracePeriodSeconds, v1.DefaultTerminationGracePeriodSeconds),
		Spec:         encodeSpec(spec),
	}
	t.Quota = quotaTraitsOf(pod, t.Terms)
	for i, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		t.Images = append(t.Images, imageID(withTag(container.Image)))
		// An init container that is not a sidecar exits before the app starts, so its ports do not count.
		isApp := i < len(spec.Containers)
		isSidecar := ptr.Deref(container.RestartPolicy, "") == v1.ContainerRestartPolicyAlways
		if isApp || isSidecar {
			for _, port := range container.Ports {
				t.HostPorts = append(t.HostPorts, newHostPort(port))
			}
		}
	}
	for i := range t.Spreads {
		t.spreadSelectors = append(t.spreadSelectors, ParseSelector(t.Spreads[i].LabelSelector))
	}
	t.selectorKeys = selectorKeysOf(t)
	for _, volume := range spec.Volumes {
		t.LocalStorage.add(&volume)
		t.InlineDisk = t.InlineDisk || volume.ISCSI != nil
		if volume.Ephemeral != nil {
			t.EphemeralVolumes = append(t.EphemeralVolumes, volume.Name)
		}
	}
	return t
}

func newHostPort(port v1.ContainerPort) HostPort {
	hostPort := HostPort{IP: port.HostIP, Protocol: port.Protocol, Port: port.HostPort}
	if hostPort.IP == "0.0.0.0" {
		hostPort.IP = ""
	}
	if hostPort.Protocol == "" {
		hostPort.Protocol = v1.ProtocolTCP
	}
	return hostPort
}
