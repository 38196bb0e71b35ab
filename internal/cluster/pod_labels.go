package cluster

import (
	"cmp"
	"iter"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
)

// identityKeys are the labels whose values tell the pods of a StatefulSet or an indexed Job apart.
var identityKeys = []string{appsv1.StatefulSetPodNameLabel, appsv1.PodIndexLabel, batchv1.JobCompletionIndexAnnotation}

func isIdentityKey(key string) bool { return slices.Contains(identityKeys, key) }

type label struct{ key, value string }

// PodLabels are a pod's labels. They implement labels.Labels, and never change. They take far less memory
// than a map, above all for replicas that differ only in their identity labels.
type PodLabels struct {
	// Each list has a fixed order. Replicas share the array behind common.
	common, identity []label
}

// Lookup returns the value of a label, and whether the pod has it.
func (l *PodLabels) Lookup(key string) (value string, exists bool) {
	for candidate, value := range l.All() {
		if candidate == key {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of a label, or "".
func (l *PodLabels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Has reports whether the pod has a label.
func (l *PodLabels) Has(key string) bool {
	_, exists := l.Lookup(key)
	return exists
}

// All yields each key with its value.
func (l *PodLabels) All() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, each := range l.common {
			if !yield(each.key, each.value) {
				return
			}
		}
		for _, each := range l.identity {
			if !yield(each.key, each.value) {
				return
			}
		}
	}
}

func (l *PodLabels) equal(other *PodLabels) bool {
	return slices.Equal(l.common, other.common) && slices.Equal(l.identity, other.identity)
}

func identityLabelsOf(all map[string]string) []label {
	var identity []label
	for _, key := range identityKeys {
		if value, labelled := all[key]; labelled {
			identity = append(identity, label{key, value})
		}
	}
	return identity
}

func sortedLabels(all map[string]string) []label {
	sorted := make([]label, 0, len(all))
	for key, value := range all {
		sorted = append(sorted, label{internString(key), internString(value)})
	}
	slices.SortFunc(sorted, func(a, b label) int { return cmp.Compare(a.key, b.key) })
	return sorted
}
