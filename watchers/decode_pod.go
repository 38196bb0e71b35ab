package watchers

import (
	"bytes"
	"errors"
	"reflect"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// These fields are costly to decode, and are nearly always equal for the replicas of a workload and for the versions of a pod.
var (
	repeatedMetaFields = []string{"ObjectMeta.Labels", "ObjectMeta.OwnerReferences", "ObjectMeta.ManagedFields"}
	repeatedSpecFields = []string{
		"Spec.Containers", "Spec.InitContainers", "Spec.Tolerations", "Spec.Affinity", "Spec.NodeSelector", "Spec.TopologySpreadConstraints",
	}
	repeatedStatusFields = []string{
		"Status.ContainerStatuses.AllocatedResources", "Status.ContainerStatuses.Resources",
		"Status.InitContainerStatuses.AllocatedResources", "Status.InitContainerStatuses.Resources",
	}
)

// maxRecentParts is small because a list has a workload's pods in a row, and a pod's events come close together.
const maxRecentParts = 32

// usualConditions is how many conditions a running pod has. Unmarshal would otherwise grow their slice four times.
const usualConditions = 5

// podDecoder decodes a pod in four parts: the repeated fields of its metadata, of its spec and of its status, and the rest. The
// first three are usually decoded already. The pods that it returns share those parts, so nobody may change them.
type podDecoder struct {
	withoutUnread, withoutRepeated *fieldPruner
	metas, specs, statuses         recentParts
	read, rest                     []byte
}

func newPodDecoder() *podDecoder {
	podType := reflect.TypeFor[v1.Pod]()
	withoutUnread := prunerWithout(podType, cluster.PrunedFields(cluster.KindPod))
	withoutUnread.keepIf("ObjectMeta.ManagedFields.FieldsV1", containsAny(cluster.ManagedFieldsOfInterest()))
	withoutRepeated := prunerWithout(podType, slices.Concat(repeatedMetaFields, repeatedSpecFields, repeatedStatusFields))
	withoutRepeated.keepIf("Spec.Volumes", hasVolumeSource)
	return &podDecoder{
		withoutUnread:   withoutUnread,
		withoutRepeated: withoutRepeated,
		metas:           recentParts{pruner: prunerWithOnly(podType, repeatedMetaFields)},
		specs:           recentParts{pruner: prunerWithOnly(podType, repeatedSpecFields)},
		statuses:        recentParts{pruner: prunerWithOnly(podType, repeatedStatusFields)},
	}
}

// hasVolumeSource is false for a volume whose source was pruned, as those of most volumes are.
func hasVolumeSource(volume []byte) bool {
	return len(findField(fieldContent(volume), volumeSourceField)) > 0
}

func containsAny(texts []string) func(field []byte) bool {
	var wanted [][]byte
	for _, text := range texts {
		wanted = append(wanted, []byte(text))
	}
	return func(field []byte) bool {
		return slices.ContainsFunc(wanted, func(text []byte) bool { return bytes.Contains(field, text) })
	}
}

func (d *podDecoder) decode(message []byte) (object, error) {
	d.read = d.withoutUnread.prune(d.read[:0], message)
	metaPart, metaErr := d.metas.decode(d.read)
	specPart, specErr := d.specs.decode(d.read)
	statusPart, statusErr := d.statuses.decode(d.read)
	err := errors.Join(metaErr, specErr, statusErr)
	if err != nil {
		return nil, err
	}

	// Unmarshal adds to what a message already has, and the rest has none of the fields that are shared.
	pod := &v1.Pod{ObjectMeta: metaPart.ObjectMeta, Spec: specPart.Spec}
	pod.Status.Conditions = make([]v1.PodCondition, 0, usualConditions)
	d.rest = d.withoutRepeated.prune(d.rest[:0], d.read)
	err = pod.Unmarshal(d.rest)
	if err != nil {
		return nil, err
	}
	copyResources(pod.Status.ContainerStatuses, statusPart.Status.ContainerStatuses)
	copyResources(pod.Status.InitContainerStatuses, statusPart.Status.InitContainerStatuses)
	return pod, nil
}

// copyResources relies on the pruners to keep an entry for each container, however little is left of it.
func copyResources(to, from []v1.ContainerStatus) {
	for i := range to {
		to[i].AllocatedResources = from[i].AllocatedResources
		to[i].Resources = from[i].Resources
	}
}

// recentParts decodes the part of a pod that its pruner keeps, unless it has just seen an equal part.
type recentParts struct {
	pruner  *fieldPruner
	pruned  []byte
	decoded map[string]*v1.Pod
}

func (r *recentParts) decode(message []byte) (*v1.Pod, error) {
	r.pruned = r.pruner.prune(r.pruned[:0], message)
	if part := r.decoded[string(r.pruned)]; part != nil {
		return part, nil
	}
	part := &v1.Pod{}
	err := part.Unmarshal(r.pruned)
	if err != nil {
		return nil, err
	}
	if r.decoded == nil || len(r.decoded) == maxRecentParts {
		r.decoded = map[string]*v1.Pod{}
	}
	r.decoded[string(r.pruned)] = part
	return part, nil
}
