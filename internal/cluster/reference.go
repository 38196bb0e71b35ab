package cluster

import v1 "k8s.io/api/core/v1"

// Reference names the pod in an Event or a record.
func (p *Pod) Reference() v1.ObjectReference {
	return v1.ObjectReference{APIVersion: "v1", Kind: KindPod.Kind, Namespace: p.Namespace, Name: p.Name(), UID: p.UID}
}

// WorkloadReference names the object on which to put an Event about a pod's
// workload. Where the workload cannot be read, that is the pod's controller.
func (s *State) WorkloadReference(pod *Pod) v1.ObjectReference {
	if pod.Workload == nil {
		return pod.Reference()
	}
	ref, uid, apiVersion := pod.Controller, pod.ControllerUID, pod.controllerVersion
	if owner := s.owners[pod.Workload.ID]; owner != nil && owner.Kind == KindDeployment {
		ref, uid, apiVersion = pod.Workload, owner.UID, "apps/v1"
	}
	namespace, name := ref.Name()
	return v1.ObjectReference{APIVersion: apiVersion, Kind: ref.Kind.Kind, Namespace: namespace, Name: name, UID: uid}
}
