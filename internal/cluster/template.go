package cluster

import (
	"slices"

	"github.com/go-logr/logr"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	resourcehelper "k8s.io/component-helpers/resource"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/utils/ptr"
)

// Template is the part of a pod's spec that decides whether it may move and
// where to. Like Identity it is shared and never changes.
type Template struct {
	Priority int32
	// HasPriority is false only where priority admission is off.
	HasPriority bool
	Requests    Resources
	// Weight is Requests as the scheduler scores it, with a default for each
	// container that requests no CPU or no memory.
	Weight       Resources
	LocalStorage bool
	DeviceClaims bool
	// NodeLabelKeys are the node labels that MatchesNode reads.
	NodeLabelKeys []string
	// Hostname is set when the nodeSelector asks for one host.
	Hostname string

	tolerations []v1.Toleration
	// nodeAffinity is nil for a pod that accepts any node.
	nodeAffinity *nodeaffinity.RequiredNodeAffinity
}

var templates interner[Template]

var defaultWeight = v1.ResourceList{
	v1.ResourceCPU:    resource.MustParse("100m"),
	v1.ResourceMemory: resource.MustParse("200Mi"),
}

// Tolerates reports whether the pod tolerates the taint.
func (t *Template) Tolerates(taint *v1.Taint) bool {
	// A cluster that stores an Lt or Gt toleration has those operators on.
	const comparisonOperators = true
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), t.tolerations, taint, comparisonOperators)
}

// MatchesNode reports whether the node satisfies the pod's nodeSelector and
// required node affinity.
func (t *Template) MatchesNode(node *Node) bool {
	if t.nodeAffinity == nil {
		return true
	}
	// As in the scheduler, a term that does not parse matches nothing.
	matches, _ := t.nodeAffinity.Match(node.object)
	return matches
}

// templateOf also returns the node that the pod's affinity names, if any. That
// stays out of the Template so that a DaemonSet's pods can share one.
func templateOf(spec *v1.PodSpec) (template *Template, namedNode string) {
	common := v1.PodSpec{
		Priority:       spec.Priority,
		NodeSelector:   spec.NodeSelector,
		Tolerations:    spec.Tolerations,
		Overhead:       spec.Overhead,
		Resources:      spec.Resources,
		ResourceClaims: spec.ResourceClaims,
		InitContainers: trimContainers(spec.InitContainers),
		Containers:     trimContainers(spec.Containers),
		Volumes:        trimVolumes(spec.Volumes),
	}
	common.Affinity, namedNode = splitNamedNode(spec.Affinity)
	return templates.intern(&common, func() *Template { return newTemplate(&common) }), namedNode
}

func newTemplate(spec *v1.PodSpec) *Template {
	pod := &v1.Pod{Spec: *spec}
	t := &Template{
		Priority:     ptr.Deref(spec.Priority, 0),
		HasPriority:  spec.Priority != nil,
		Requests:     newResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})),
		Weight:       newResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{NonMissingContainerRequests: defaultWeight})),
		LocalStorage: slices.ContainsFunc(spec.Volumes, isLocalStorage),
		DeviceClaims: len(spec.ResourceClaims) > 0,
		Hostname:     spec.NodeSelector[v1.LabelHostname],
		tolerations:  spec.Tolerations,
	}
	for key := range spec.NodeSelector {
		t.NodeLabelKeys = append(t.NodeLabelKeys, key)
	}
	terms := requiredNodeTerms(spec.Affinity)
	for _, term := range terms {
		for _, expression := range term.MatchExpressions {
			t.NodeLabelKeys = append(t.NodeLabelKeys, expression.Key)
		}
	}
	if len(spec.NodeSelector) > 0 || len(terms) > 0 {
		t.nodeAffinity = new(nodeaffinity.GetRequiredNodeAffinity(pod))
	}
	return t
}

func trimContainers(containers []v1.Container) []v1.Container {
	trimmed := make([]v1.Container, len(containers))
	for i := range containers {
		c := &containers[i]
		trimmed[i] = v1.Container{Resources: v1.ResourceRequirements{Requests: c.Resources.Requests}, RestartPolicy: c.RestartPolicy}
	}
	return trimmed
}

func trimVolumes(volumes []v1.Volume) []v1.Volume {
	if slices.ContainsFunc(volumes, isLocalStorage) {
		return []v1.Volume{{VolumeSource: v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}}}
	}
	return nil
}

func isLocalStorage(volume v1.Volume) bool {
	return volume.EmptyDir != nil || volume.HostPath != nil
}

func requiredNodeTerms(affinity *v1.Affinity) []v1.NodeSelectorTerm {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return nil
	}
	return affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
}

// splitNamedNode takes out a required node affinity that does nothing but name
// one node, which is how the DaemonSet controller places its pods.
func splitNamedNode(affinity *v1.Affinity) (rest *v1.Affinity, node string) {
	terms := requiredNodeTerms(affinity)
	if len(terms) != 1 || len(terms[0].MatchExpressions) > 0 || len(terms[0].MatchFields) != 1 {
		return affinity, ""
	}
	field := terms[0].MatchFields[0]
	if field.Key != metav1.ObjectNameField || field.Operator != v1.NodeSelectorOpIn || len(field.Values) != 1 {
		return affinity, ""
	}
	rest = affinity.DeepCopy()
	rest.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution = nil
	return rest, field.Values[0]
}
