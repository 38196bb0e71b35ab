package cluster

import (
	"slices"
	"strings"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
)

// Quota is the record of a ResourceQuota.
type Quota struct {
	Namespace, Name string
	Hard, Used      v1.ResourceList
	// Scopes has both spec.scopes and spec.scopeSelector. The quota counts the pods that meet all.
	Scopes []v1.ScopedResourceSelectorRequirement
}

// NewQuota trims a ResourceQuota to its record.
func NewQuota(quota *v1.ResourceQuota) *Quota {
	record := &Quota{Namespace: quota.Namespace, Name: quota.Name, Hard: v1.ResourceList{}, Used: quota.Status.Used}
	// Admission goes by the status, which follows the spec a moment later. Until then the lower counts.
	for _, hard := range []v1.ResourceList{quota.Spec.Hard, quota.Status.Hard} {
		for name, amount := range hard {
			known, isKnown := record.Hard[name]
			if !isKnown || amount.Cmp(known) < 0 {
				record.Hard[name] = amount
			}
		}
	}
	for _, scope := range quota.Spec.Scopes {
		record.Scopes = append(record.Scopes, v1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: v1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		record.Scopes = append(record.Scopes, selector.MatchExpressions...)
	}
	return record
}

// LimitRange is the record of a LimitRange.
type LimitRange struct {
	Namespace, Name string
	Limits          []v1.LimitRangeItem
}

// NewLimitRange trims a LimitRange to its record.
func NewLimitRange(limitRange *v1.LimitRange) *LimitRange {
	return &LimitRange{Namespace: limitRange.Namespace, Name: limitRange.Name, Limits: limitRange.Spec.Limits}
}

func (q *Quota) name() string      { return q.Name }
func (l *LimitRange) name() string { return l.Name }

// byNamespace holds the records of each namespace, sorted by name.
type byNamespace[Record interface{ name() string }] map[string][]Record

func (all byNamespace[Record]) find(namespace, name string) (index int, found bool) {
	return slices.BinarySearchFunc(all[namespace], name, func(record Record, name string) int {
		return strings.Compare(record.name(), name)
	})
}

func (all byNamespace[Record]) set(namespace string, record Record) (changed bool) {
	i, found := all.find(namespace, record.name())
	if !found {
		all[namespace] = slices.Insert(all[namespace], i, record)
		return true
	}
	changed = !equality.Semantic.DeepEqual(all[namespace][i], record)
	all[namespace][i] = record
	return changed
}

func (all byNamespace[Record]) delete(namespace, name string) {
	if i, found := all.find(namespace, name); found {
		all[namespace] = slices.Delete(all[namespace], i, i+1)
	}
	if len(all[namespace]) == 0 {
		delete(all, namespace)
	}
}

// Quotas returns a namespace's ResourceQuotas.
func (s *State) Quotas(namespace string) []*Quota { return s.quotas[namespace] }

// SetQuota adds or updates a ResourceQuota.
func (s *State) SetQuota(quota *Quota) {
	changed := s.quotas.set(quota.Namespace, quota)
	if changed {
		s.emit(QuotasChanged, quota.Namespace)
	}
}

// DeleteQuota removes a ResourceQuota.
func (s *State) DeleteQuota(key string) {
	namespace, name, _ := strings.Cut(key, "/")
	s.quotas.delete(namespace, name)
	s.emit(QuotasChanged, namespace)
}

// LimitRanges returns a namespace's LimitRanges.
func (s *State) LimitRanges(namespace string) []*LimitRange { return s.limitRanges[namespace] }

// SetLimitRange adds or updates a LimitRange.
func (s *State) SetLimitRange(limitRange *LimitRange) {
	changed := s.limitRanges.set(limitRange.Namespace, limitRange)
	if changed {
		s.emit(NamespaceChanged, limitRange.Namespace)
	}
}

// DeleteLimitRange removes a LimitRange.
func (s *State) DeleteLimitRange(key string) {
	namespace, name, _ := strings.Cut(key, "/")
	s.limitRanges.delete(namespace, name)
	s.emit(NamespaceChanged, namespace)
}
