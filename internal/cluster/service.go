package cluster

import (
	"maps"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// Service is the record of a Service. By default the scheduler spreads the pods
// behind one.
type Service struct {
	Key      string
	Selector labels.Set
}

// NewService trims a Service to its record.
func NewService(service *v1.Service) Service {
	return Service{Key: Key(service.Namespace, service.Name), Selector: service.Spec.Selector}
}

// ServiceLabels merges the selectors of the Services that select a pod.
func (s *State) ServiceLabels(pod *Identity) labels.Set {
	merged := labels.Set{}
	for _, selector := range s.services[pod.Namespace] {
		if labels.ValidatedSetSelector(selector).Matches(pod.Labels) {
			maps.Copy(merged, selector)
		}
	}
	return merged
}

// SetService adds or updates a Service.
func (s *State) SetService(service Service) {
	namespace, _, _ := strings.Cut(service.Key, "/")
	selectors := s.services[namespace]
	switch {
	case maps.Equal(selectors[service.Key], service.Selector):
		return
	case len(service.Selector) == 0:
		if delete(selectors, service.Key); len(selectors) == 0 {
			delete(s.services, namespace)
		}
	case selectors == nil:
		s.services[namespace] = map[string]labels.Set{service.Key: service.Selector}
	default:
		selectors[service.Key] = service.Selector
	}
	s.emit(ServicesChanged, namespace)
}

// DeleteService removes a Service.
func (s *State) DeleteService(key string) { s.SetService(Service{Key: key}) }
