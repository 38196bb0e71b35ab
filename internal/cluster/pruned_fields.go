package cluster

import "slices"

// PrunedFields lists the large fields of a kind that no record needs, by their path in its Go type. The
// watchers do not decode them. Before a record can use such a field, it must be removed from this list.
func PrunedFields(kind Kind) []string {
	const managedFields = "ObjectMeta.ManagedFields"
	container := []string{
		"Command", "Args", "Env", "EnvFrom", "VolumeMounts", "LivenessProbe", "ReadinessProbe", "StartupProbe", "Lifecycle",
		"SecurityContext", "TerminationMessagePath", "TerminationMessagePolicy", "ImagePullPolicy",
	}
	spec := slices.Concat(
		within("Containers", container...), within("InitContainers", container...), []string{"SecurityContext", "ImagePullSecrets"},
		[]string{"ServiceAccountName", "DeprecatedServiceAccount", "DNSPolicy"},
	)
	switch kind {
	case KindPod:
		status := []string{"Image", "ImageID", "ContainerID", "VolumeMounts", "User", "Resources.Limits"}
		return slices.Concat(
			[]string{"ObjectMeta.GenerateName"},
			within(managedFields, "Operation", "APIVersion", "Time", "FieldsType"),
			within("Spec", spec...),
			within("Status", "HostIP", "HostIPs", "PodIP", "PodIPs"),
			within("Spec.Volumes.VolumeSource", "Projected", "ConfigMap", "Secret", "DownwardAPI"),
			within("Status.ContainerStatuses", status...), within("Status.InitContainerStatuses", status...),
		)
	case KindDeployment, KindReplicaSet, KindStatefulSet, KindDaemonSet, KindReplicationController, KindJob:
		return append(within("Spec.Template.Spec", spec...), "Spec.Template.Spec.Volumes", "Spec.Selector", managedFields)
	}
	return []string{managedFields}
}

// ManagedFieldsOfInterest are the keys that a pod's record looks for in managedFields. The watchers do not decode
// the set of fields of a manager that has none of them.
func ManagedFieldsOfInterest() []string { return []string{"f:nodeName", "f:" + MoveAnnotation} }

func within(parent string, fields ...string) (paths []string) {
	for _, field := range fields {
		paths = append(paths, parent+"."+field)
	}
	return paths
}
