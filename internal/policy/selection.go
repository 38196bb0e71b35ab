package policy

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Selection holds the args with which a rule picks its pods. Rules embed it.
type Selection struct {
	Namespaces    Namespaces            `json:"namespaces"`
	LabelSelector *metav1.LabelSelector `json:"labelSelector"`

	selector labels.Selector
}

// Namespaces lists the namespaces to look at, or those to leave out.
type Namespaces struct {
	Include []string `json:"include"`
	Exclude []string `json:"exclude"`
}

// Validate checks that at most one list is set.
func (n *Namespaces) Validate(path *field.Path) field.ErrorList {
	if len(n.Include) > 0 && len(n.Exclude) > 0 {
		return field.ErrorList{field.Forbidden(path, "set include or exclude, not both")}
	}
	return nil
}

// Has reports whether the lists select a namespace.
func (n *Namespaces) Has(namespace string) bool {
	return (len(n.Include) == 0 || slices.Contains(n.Include, namespace)) && !slices.Contains(n.Exclude, namespace)
}

// Complete implements Args.
func (s *Selection) Complete(path *field.Path) field.ErrorList {
	errs := s.Namespaces.Validate(path.Child("namespaces"))
	s.selector = ParseLabelSelector(s.LabelSelector, path.Child("labelSelector"), &errs)
	return errs
}

// Selects reports whether the rule applies to a pod.
func (s *Selection) Selects(namespace string, podLabels labels.Labels) bool {
	return s.Namespaces.Has(namespace) && s.selector.Matches(podLabels)
}

// Describe implements rule.Reactor for a rule that embeds a Selection and has no other trait.
func (s *Selection) Describe() rule.Descriptor { return rule.Descriptor{SkipReason: s.SkipReason} }

// SkipReason says why the selection leaves a pod out, or returns "".
func (s *Selection) SkipReason(_ *rule.View, pod *cluster.Pod) string {
	switch {
	case !s.Namespaces.Has(pod.Namespace):
		return "the rule's namespaces leave it out"
	case !s.selector.Matches(pod.Labels):
		return "the rule's labelSelector leaves it out"
	}
	return ""
}

// ParseLabelSelector parses a label selector arg. An absent selector selects everything.
func ParseLabelSelector(selector *metav1.LabelSelector, path *field.Path, errs *field.ErrorList) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		*errs = append(*errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
	return parsed
}

// ParseSelector parses an arg that is a selector string.
func ParseSelector(selector string, path *field.Path, errs *field.ErrorList) labels.Selector {
	parsed, err := labels.Parse(selector)
	if err != nil {
		*errs = append(*errs, field.Invalid(path, selector, err.Error()))
	}
	return parsed
}

// NotNegative checks a duration arg.
func NotNegative(d metav1.Duration, path *field.Path) field.ErrorList {
	if d.Duration < 0 {
		return field.ErrorList{field.Invalid(path, d.Duration.String(), "must not be negative")}
	}
	return nil
}
