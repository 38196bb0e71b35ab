package cluster

import (
	"encoding/json"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// SurgeAnnotation holds a SurgeRecord as JSON.
	SurgeAnnotation = "reflex.descheduler.io/surge"
	// HashLabel ties a Deployment's pod to its ReplicaSet.
	HashLabel = appsv1.DefaultDeploymentUniqueLabelKey
)

// SurgeRecord is the record of a pod's release from its ReplicaSet. It is kept on
// the pod, so that any later Reflex can undo or finish the move.
type SurgeRecord struct {
	// PodUID distinguishes the released pod from a copy of it.
	PodUID        types.UID `json:"podUID"`
	Hash          string    `json:"podTemplateHash"`
	ReplicaSetUID types.UID `json:"replicaSetUID"`
	Deployment    string    `json:"deployment"`
	DeploymentUID types.UID `json:"deploymentUID"`
	// Revision is the Deployment's revision when the pod was released.
	Revision     string    `json:"revision"`
	Deadline     time.Time `json:"deadline,omitzero"`
	Strategy     string    `json:"strategy"`
	Profile      string    `json:"profile"`
	ProfileIndex int       `json:"profileIndex,omitempty"`
	// Instance names the Reflex that released the pod. The first version of this format lacked the field.
	Instance string `json:"instance,omitempty"`
}

// SurgeRecordOf returns the SurgeRecord of a released pod. For any other pod it returns nil.
func SurgeRecordOf(meta *metav1.ObjectMeta) *SurgeRecord {
	text, annotated := meta.Annotations[SurgeAnnotation]
	if !annotated || len(text) > maxSettingLength || meta.Labels[HashLabel] != "" {
		return nil
	}
	var surge SurgeRecord
	if err := json.Unmarshal([]byte(text), &surge); err != nil {
		return nil
	}
	if surge.PodUID != meta.UID || !surge.valid() {
		return nil
	}
	return &surge
}

// valid reports whether Reflex could have written the record. Anyone who may edit the pod can write
// the annotation too.
func (r *SurgeRecord) valid() bool {
	validHash := r.Hash != "" && len(validation.IsValidLabelValue(r.Hash)) == 0
	return validHash && len(validation.IsDNS1123Subdomain(r.Deployment)) == 0
}

// BegunBy reports whether the named Reflex instance released the pod. A record that names no instance
// belongs to every instance.
func (r *SurgeRecord) BegunBy(instance string) bool {
	return r.Instance == "" || r.Instance == instance
}

// ReplicaSet returns the ownerReference that the pod had before it was released.
func (r *SurgeRecord) ReplicaSet() metav1.OwnerReference {
	return metav1.OwnerReference{
		APIVersion: "apps/v1",
		Kind:       KindReplicaSet.Kind,
		Name:       r.Deployment + "-" + r.Hash,
		UID:        r.ReplicaSetUID,
		Controller: new(true),
	}
}

// originalMeta returns the metadata as it was before the release, so that the pod
// stays in its workload.
func (r *SurgeRecord) originalMeta(meta metav1.ObjectMeta) *metav1.ObjectMeta {
	meta.Labels = labels.Merge(meta.Labels, labels.Set{HashLabel: r.Hash})
	meta.OwnerReferences = []metav1.OwnerReference{r.ReplicaSet()}
	return &meta
}

// ReadsHash reports whether a selector has a requirement on HashLabel.
func ReadsHash(selector labels.Selector) bool { return readsAnyLabel(selector, HashLabel) }

// ReadsHash reports whether the PDB selects on HashLabel.
func (p *PDB) ReadsHash() bool { return ReadsHash(p.selector) }
