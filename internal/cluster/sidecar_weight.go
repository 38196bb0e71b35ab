package cluster

import (
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
)

// CPUAndMemory is an amount in the units of Resources.
type CPUAndMemory struct{ CPU, Memory int64 }

// sidecarWeight returns how much less than weight a bound pod weighs for an older scheduler.
func sidecarWeight(spec *v1.PodSpec, weight Resources) CPUAndMemory {
	if len(spec.InitContainers) == 0 {
		return CPUAndMemory{}
	}
	return CPUAndMemory{
		CPU:    weight.CPU - weighWithoutSidecars(spec, v1.ResourceCPU).MilliValue(),
		Memory: weight.Memory - weighWithoutSidecars(spec, v1.ResourceMemory).Value(),
	}
}

// weighWithoutSidecars takes the larger of two sums: the app containers alone, and the init step that
// asks for most. A step includes the sidecars that have started by then.
func weighWithoutSidecars(spec *v1.PodSpec, name v1.ResourceName) *resource.Quantity {
	var weight resource.Quantity
	for i := range spec.Containers {
		request, requested := spec.Containers[i].Resources.Requests[name]
		if !requested {
			request = defaultWeight[name]
		}
		weight.Add(request)
	}

	var sidecars resource.Quantity
	sidecarsRequest := false
	for i := range spec.InitContainers {
		container := &spec.InitContainers[i]
		request, requested := container.Resources.Requests[name]
		step := sidecars.DeepCopy()
		step.Add(request)
		stepRequests := requested || sidecarsRequest
		if ptr.Deref(container.RestartPolicy, "") == v1.ContainerRestartPolicyAlways {
			sidecars, sidecarsRequest = step, stepRequests
		}
		if !stepRequests {
			step = defaultWeight[name]
		}
		if step.Cmp(weight) > 0 {
			weight = step.DeepCopy()
		}
	}
	weight.Add(spec.Overhead[name])
	return &weight
}
