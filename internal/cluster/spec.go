package cluster

import (
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
)

// trimSpec keeps the fields that scheduling, admission and the evictor's protections read, apart from the volumes.
func trimSpec(spec *v1.PodSpec) *v1.PodSpec {
	return &v1.PodSpec{
		SchedulerName:                 spec.SchedulerName,
		SchedulingGroup:               spec.SchedulingGroup,
		Priority:                      spec.Priority,
		PriorityClassName:             spec.PriorityClassName,
		RestartPolicy:                 spec.RestartPolicy,
		ActiveDeadlineSeconds:         spec.ActiveDeadlineSeconds,
		TerminationGracePeriodSeconds: spec.TerminationGracePeriodSeconds,
		NodeSelector:                  spec.NodeSelector,
		Affinity:                      spec.Affinity,
		Tolerations:                   spec.Tolerations,
		TopologySpreadConstraints:     spec.TopologySpreadConstraints,
		Overhead:                      spec.Overhead,
		Resources:                     spec.Resources,
		ResourceClaims:                spec.ResourceClaims,
		InitContainers:                trimContainers(spec.InitContainers),
		Containers:                    trimContainers(spec.Containers),
	}
}

// encodeOwnerTemplate leaves the volumes out, as the watchers do not decode those of an owner.
func encodeOwnerTemplate(spec *v1.PodSpec) EncodedSpec {
	trimmed := trimSpec(spec)
	// The record of a bound pod never has this toleration, so a template with it would look edited.
	trimmed.Tolerations = dropReservedToleration(trimmed.Tolerations)
	return encodeSpec(trimmed)
}

func trimContainers(containers []v1.Container) []v1.Container {
	trimmed := make([]v1.Container, len(containers))
	for i := range containers {
		container := &containers[i]
		trimmed[i] = v1.Container{
			Name:          container.Name,
			Image:         container.Image,
			Resources:     v1.ResourceRequirements{Requests: container.Resources.Requests, Limits: container.Resources.Limits},
			RestartPolicy: container.RestartPolicy,
		}
		for _, port := range container.Ports {
			if port.HostPort > 0 {
				trimmed[i].Ports = append(trimmed[i].Ports, port)
			}
		}
	}
	return trimmed
}

// trimVolumes keeps only what type of volume each is, because names and PVCs differ between replicas,
// which should share one Template. An emptyDir in memory stands for all scratch volumes, and ISCSI for all inline disks.
func trimVolumes(pod *v1.Pod) []v1.Volume {
	var trimmed []v1.Volume
	for i := range pod.Spec.Volumes {
		var class v1.Volume
		switch v := &pod.Spec.Volumes[i]; {
		case (v.EmptyDir != nil || v.HostPath != nil) && isScratch(pod, v):
			class.EmptyDir = &v1.EmptyDirVolumeSource{Medium: v1.StorageMediumMemory}
		case v.EmptyDir != nil:
			class.EmptyDir = &v1.EmptyDirVolumeSource{}
		case v.HostPath != nil:
			class.HostPath = &v1.HostPathVolumeSource{}
		case v.Ephemeral != nil:
			class.Name = v.Name
			class.Ephemeral = &v1.EphemeralVolumeSource{}
		case v.ISCSI != nil, v.RBD != nil, v.GCEPersistentDisk != nil, v.AWSElasticBlockStore != nil,
			v.AzureDisk != nil, v.Cinder != nil, v.VsphereVolume != nil, v.PortworxVolume != nil:
			class.ISCSI = &v1.ISCSIVolumeSource{}
		default:
			continue
		}
		trimmed = append(trimmed, class)
	}
	return trimmed
}

// ContainersOf returns the init containers and the app containers of a spec.
func ContainersOf(spec *v1.PodSpec) []*v1.Container {
	containers := make([]*v1.Container, 0, len(spec.InitContainers)+len(spec.Containers))
	for i := range spec.InitContainers {
		containers = append(containers, &spec.InitContainers[i])
	}
	for i := range spec.Containers {
		containers = append(containers, &spec.Containers[i])
	}
	return containers
}

// claimExtendedResources rewrites a trimmed spec so that each extended resource that DRA serves
// is a device claim, and no longer a request. Nodes do not list such a resource as allocatable.
func claimExtendedResources(spec *v1.PodSpec, status *v1.PodExtendedResourceClaimStatus) {
	servedByDRA := func(name v1.ResourceName) bool {
		if strings.HasPrefix(string(name), resourcev1.ResourceDeviceClassPrefix) {
			return true
		}
		return status != nil && slices.ContainsFunc(status.RequestMappings, func(mapping v1.ContainerExtendedResourceRequest) bool {
			return mapping.ResourceName == string(name)
		})
	}
	claims := status != nil
	for _, container := range ContainersOf(spec) {
		requests := container.Resources.Requests
		for name := range requests {
			if servedByDRA(name) {
				claims = true
				container.Resources.Requests = maps.Clone(container.Resources.Requests) // The pod object shares the map.
				delete(container.Resources.Requests, name)
			}
		}
	}
	if claims {
		spec.ResourceClaims = append(slices.Clip(spec.ResourceClaims), v1.PodResourceClaim{Name: "extended-resources"})
	}
}

// Digest is a checksum of the template that stays the same across restarts. Stored back-offs contain
// it, so it must cover the same fields in every release.
func (t *Template) Digest() uint32 {
	spec := t.Spec.Decode()
	spec.Tolerations = dropReservedToleration(spec.Tolerations)
	spec.PriorityClassName = ""
	spec.RestartPolicy = ""
	spec.ActiveDeadlineSeconds = nil
	spec.TerminationGracePeriodSeconds = nil
	for _, container := range ContainersOf(spec) {
		container.Name = ""
		container.Resources.Limits = nil
	}
	for i := range spec.Volumes {
		if volume := &spec.Volumes[i]; volume.EmptyDir != nil || volume.HostPath != nil {
			volume.VolumeSource = v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}
		}
	}
	return crc32.ChecksumIEEE(marshalSpec(spec))
}
