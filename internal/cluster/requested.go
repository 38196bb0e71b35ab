package cluster

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"
)

// Requested is the room that pods take up on a node.
type Requested struct {
	Requests Resources
	// NonZeroRequests is Requests as the scheduler scores it, with a default for each
	// container that requests no CPU or no memory.
	NonZeroRequests Resources
	// SidecarWeight is the part of a bound pod's NonZeroRequests that schedulers before 1.32 overlook.
	SidecarWeight CPUAndMemory
}

// Add adds other to r the given number of times; -1 subtracts it.
func (r *Requested) Add(other *Requested, times int64) {
	r.Requests.Add(&other.Requests, times)
	r.NonZeroRequests.Add(&other.NonZeroRequests, times)
	r.SidecarWeight.CPU += times * other.SidecarWeight.CPU
	r.SidecarWeight.Memory += times * other.SidecarWeight.Memory
}

// Demand is what a pod's spec requests, in each way that the scheduler counts it. Templates share it, because
// workloads come in few sizes.
type Demand struct {
	// Requested is what a new pod asks for.
	Requested
	// FitWeight has the non-zero requests by which NodeResourcesFit scores nodes for a new pod. It leaves
	// out pod-level requests.
	FitWeight Resources
	// held is Requested as the scheduler counts it once the pod is bound.
	held Requested
}

var demands interner[Demand]

func demandOf(spec *v1.PodSpec) *Demand {
	pod := &v1.Pod{Spec: v1.PodSpec{
		InitContainers: onlyRequests(spec.InitContainers),
		Containers:     onlyRequests(spec.Containers),
		Overhead:       spec.Overhead,
		Resources:      spec.Resources,
	}}
	return demands.intern(&pod.Spec, func() *Demand {
		return &Demand{Requested: requestedByNewPod(pod), FitWeight: nonZeroRequests(pod, skipPodLevel), held: requestedByBoundPod(pod)}
	})
}

func onlyRequests(containers []v1.Container) []v1.Container {
	reduced := make([]v1.Container, len(containers))
	for i := range containers {
		reduced[i].Resources.Requests = containers[i].Resources.Requests
		reduced[i].RestartPolicy = containers[i].RestartPolicy
	}
	return reduced
}

// defaultRequests are what the scheduler assumes, when it scores nodes, for a container without a request.
var defaultRequests = v1.ResourceList{
	v1.ResourceCPU:    resource.MustParse("100m"),
	v1.ResourceMemory: resource.MustParse("200Mi"),
}

// requestedByNewPod returns the requests of a pod that is being scheduled.
func requestedByNewPod(pod *v1.Pod) Requested {
	return Requested{
		Requests:        newResources(resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{})),
		NonZeroRequests: nonZeroRequests(pod, includePodLevel),
	}
}

// podLevelRequests says whether the requests in a pod's spec.resources count.
type podLevelRequests bool

const (
	includePodLevel podLevelRequests = true
	skipPodLevel    podLevelRequests = false
)

func nonZeroRequests(pod *v1.Pod, podLevel podLevelRequests) Resources {
	options := resourcehelper.PodResourcesOptions{
		NonMissingContainerRequests: defaultRequests,
		SkipPodLevelResources:       podLevel == skipPodLevel,
	}
	return newResources(resourcehelper.PodRequests(pod, options))
}

// requestedByBoundPod returns the requests of a bound pod. During a resize, each is the larger of the old
// and the new value.
func requestedByBoundPod(pod *v1.Pod) Requested {
	options := resourcehelper.PodResourcesOptions{UseStatusResources: true, InPlacePodLevelResourcesVerticalScalingEnabled: true}
	requests := resourcehelper.PodRequests(pod, options)
	options.NonMissingContainerRequests = defaultRequests
	if resourcehelper.IsPodLevelRequestsSet(pod) {
		// The scheduler then applies a default only to a resource that no part of the pod requests.
		options.NonMissingContainerRequests = maps.Clone(defaultRequests)
		for name := range requests {
			delete(options.NonMissingContainerRequests, name)
		}
	}
	nonZero := newResources(resourcehelper.PodRequests(pod, options))
	return Requested{Requests: newResources(requests), NonZeroRequests: nonZero, SidecarWeight: sidecarRequests(&pod.Spec, nonZero)}
}

// resizing reports whether the status shows other requests than the spec. It is false for nearly every
// pod, which saves computing the pod's requests on every event.
func resizing(pod *v1.Pod) bool {
	differs := func(shown, wanted v1.ResourceList) bool {
		return shown != nil && !maps.EqualFunc(shown, wanted, resource.Quantity.Equal)
	}
	anyDiffers := func(statuses []v1.ContainerStatus, containers []v1.Container) bool {
		for i := range containers {
			c := &containers[i]
			j := slices.IndexFunc(statuses, func(status v1.ContainerStatus) bool { return status.Name == c.Name })
			if j < 0 {
				continue
			}
			status := &statuses[j]
			if differs(status.AllocatedResources, c.Resources.Requests) {
				return true
			}
			if status.Resources != nil && differs(status.Resources.Requests, c.Resources.Requests) {
				return true
			}
		}
		return false
	}
	hasPodLevelResources := pod.Spec.Resources != nil && pod.Status.Resources != nil
	return hasPodLevelResources ||
		anyDiffers(pod.Status.ContainerStatuses, pod.Spec.Containers) ||
		anyDiffers(pod.Status.InitContainerStatuses, pod.Spec.InitContainers)
}

// Held is the room that the pod takes up on its node.
func (p *Pod) Held() *Requested {
	if p.resized != nil {
		return p.resized
	}
	return &p.held
}

func (r *Requested) equal(other *Requested) bool {
	return r == other || r.Requests.equal(&other.Requests) && r.NonZeroRequests.equal(&other.NonZeroRequests)
}

// Amount is the pod's part of what Node.Staying counts.
func (p *Pod) Amount(name v1.ResourceName) int64 {
	if name == v1.ResourcePods {
		return 1
	}
	return p.Held().Requests.Of(name)
}
