package cluster

import (
	"maps"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// NamespaceLabels returns the labels of a namespace, and whether it is known.
func (s *State) NamespaceLabels(name string) (labels.Set, bool) {
	set, ok := s.namespaces[name]
	return set, ok
}

// Namespace is the record of a namespace.
type Namespace struct {
	Name   string
	Labels labels.Set
}

// NewNamespace trims a namespace to its record.
func NewNamespace(namespace *v1.Namespace) Namespace {
	return Namespace{Name: namespace.Name, Labels: namespace.Labels}
}

// SetNamespace adds or updates a namespace.
func (s *State) SetNamespace(namespace Namespace) {
	if old, ok := s.namespaces[namespace.Name]; !ok || !maps.Equal(old, namespace.Labels) {
		s.namespaces[namespace.Name] = namespace.Labels
		s.emit(NamespaceChanged, namespace.Name)
	}
}

// DeleteNamespace removes a namespace.
func (s *State) DeleteNamespace(name string) {
	delete(s.namespaces, name)
	s.emit(NamespaceChanged, name)
}
