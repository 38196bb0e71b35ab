package policy

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"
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

// Complete implements Args.
func (s *Selection) Complete(path *field.Path) field.ErrorList {
	var errs field.ErrorList
	if len(s.Namespaces.Include) > 0 && len(s.Namespaces.Exclude) > 0 {
		errs = append(errs, field.Forbidden(path.Child("namespaces"), "set include or exclude, not both"))
	}
	s.selector = parseLabelSelector(s.LabelSelector, path.Child("labelSelector"), &errs)
	return errs
}

// Selects reports whether the rule applies to a pod.
func (s *Selection) Selects(namespace string, podLabels labels.Set) bool {
	return (len(s.Namespaces.Include) == 0 || slices.Contains(s.Namespaces.Include, namespace)) &&
		!slices.Contains(s.Namespaces.Exclude, namespace) && s.selector.Matches(podLabels)
}

func parseLabelSelector(selector *metav1.LabelSelector, path *field.Path, errs *field.ErrorList) labels.Selector {
	if selector == nil {
		return labels.Everything()
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		*errs = append(*errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
	}
	return parsed
}

func parseSelector(selector string, path *field.Path, errs *field.ErrorList) labels.Selector {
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
