package replacement

import (
	"maps"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Pod returns the victim with the Template that its replacement will have. That is the victim
// itself if nothing differs, and otherwise a copy that is not in the store.
//
// The prediction starts from the victim and not from its owner's template, because the victim
// shows what mutating webhooks add, such as sidecars.
func Pod(reader *cluster.Reader, victim *cluster.Pod) *cluster.Pod {
	if victim.Controller == nil || victim.Node == "" {
		return victim
	}
	template, edited := templateFor(reader, victim)
	limitRanges := reader.LimitRanges(victim.Namespace)
	defaultsMayDiffer := victim.Defaulted && reader.Source(cluster.KindLimitRange) == cluster.Synced
	resourcesMayDiffer := !template.IsZero() && (victim.Resized || defaultsMayDiffer)
	if !edited && !resourcesMayDiffer && !defaultsMayDiffer && len(limitRanges) == 0 {
		return victim
	}

	spec := victim.Spec.Decode()
	switch {
	case edited:
		applyTemplate(spec, template.Decode())
	case resourcesMayDiffer:
		applyTemplateResources(spec, template.Decode(), victim.Resized)
	case defaultsMayDiffer && !victim.Resized:
		dropDefaults(spec, reader.Controller(victim))
	}
	applyDefaults(spec, limitRanges)
	predicted := cluster.NewTemplate(spec)
	if predicted == victim.Template {
		return victim
	}
	pod := *victim
	pod.Template = predicted
	return &pod
}

// templateFor returns the pod template from which the replacement is created, or "" if Reflex does
// not have that one. edited says that the victim was created from another.
func templateFor(reader *cluster.Reader, victim *cluster.Pod) (template cluster.EncodedSpec, edited bool) {
	owner := reader.Controller(victim)
	if owner == nil || owner.Template.IsZero() {
		return cluster.EncodedSpec{}, false
	}
	switch owner.Kind {
	case cluster.KindDeployment:
		if owner.Deployment.Rolling {
			return cluster.EncodedSpec{}, false // The victim's ReplicaSet may have an older template.
		}
	case cluster.KindStatefulSet:
		if statefulSetRevision(owner, victim) != owner.Revision {
			return cluster.EncodedSpec{}, false // The victim is below the partition, so it comes back at the older revision.
		}
		edited = revisionsDiffer(victim.Labels.Get(appsv1.ControllerRevisionHashLabelKey), owner.Revision)
	case cluster.KindDaemonSet:
		edited = revisionsDiffer(victim.Labels.Get(daemonSetRevisionLabel), owner.Revision)
	default:
		edited = templateWasEdited(owner, victim)
	}
	return owner.Template, edited
}

// applyTemplate copies a new template's resources and scheduling constraints into spec. It keeps the
// containers that the template does not name, as those may have been injected.
func applyTemplate(spec, template *v1.PodSpec) {
	// Admission may have added keys to the nodeSelector, and would add them again. Such a key looks the
	// same as one that the template has dropped, so the pod's keys are kept unless the template asks for
	// other nodes.
	if !labels.ValidatedSetSelector(template.NodeSelector).Matches(labels.Set(spec.NodeSelector)) {
		spec.NodeSelector = template.NodeSelector
	}
	spec.Affinity = template.Affinity
	spec.TopologySpreadConstraints = template.TopologySpreadConstraints
	spec.Resources = template.Resources
	spec.ResourceClaims = template.ResourceClaims
	spec.PriorityClassName = template.PriorityClassName
	if template.SchedulerName != "" {
		spec.SchedulerName = template.SchedulerName
	}
	// Kubernetes itself adds tolerations for the conditions of nodes.
	added := slices.DeleteFunc(spec.Tolerations, func(toleration v1.Toleration) bool { return !isNodeConditionTaint(toleration.Key) })
	spec.Tolerations = slices.Concat(template.Tolerations, added)

	merge := func(running, wanted []v1.Container) []v1.Container {
		injected := slices.DeleteFunc(running, func(container v1.Container) bool { return containerNamed(template, container.Name) != nil })
		for i := range wanted {
			defaultRequestsToLimits(&wanted[i].Resources)
		}
		return slices.Concat(wanted, injected)
	}
	spec.InitContainers = merge(spec.InitContainers, template.InitContainers)
	spec.Containers = merge(spec.Containers, template.Containers)
}

func isNodeConditionTaint(key string) bool { return strings.HasPrefix(key, "node.kubernetes.io/") }

// applyTemplateResources goes back to the template's requests and limits. For a pod that was
// resized it keeps the larger value, as an autoscaler may size the new pod like the old one.
func applyTemplateResources(spec, template *v1.PodSpec, resized bool) {
	apply := func(actual *v1.ResourceRequirements, wanted v1.ResourceRequirements) {
		defaultRequestsToLimits(&wanted)
		if resized {
			wanted.Requests = larger(actual.Requests, wanted.Requests)
			wanted.Limits = larger(actual.Limits, wanted.Limits)
		}
		*actual = wanted
	}
	for _, wanted := range cluster.ContainersOf(template) {
		if container := containerNamed(spec, wanted.Name); container != nil {
			apply(&container.Resources, wanted.Resources)
		}
	}
	if resized && spec.Resources != nil && template.Resources != nil {
		apply(spec.Resources, *template.Resources)
	}
}

// dropDefaults removes the values that a LimitRange gave to a pod of an older template, which Reflex
// does not have. It assumes that they are the values which the owner's latest template leaves out too.
func dropDefaults(spec *v1.PodSpec, owner *cluster.Owner) {
	if owner == nil {
		return
	}
	keepNamed := func(actual, named v1.ResourceList) {
		for name := range actual {
			if _, isNamed := named[name]; !isNamed {
				delete(actual, name)
			}
		}
	}
	for _, latest := range cluster.ContainersOf(owner.Template.Decode()) {
		if container := containerNamed(spec, latest.Name); container != nil {
			defaultRequestsToLimits(&latest.Resources)
			keepNamed(container.Resources.Requests, latest.Resources.Requests)
			keepNamed(container.Resources.Limits, latest.Resources.Limits)
		}
	}
}

// defaultRequestsToLimits sets each missing request to its limit. The API server does that for a pod, but
// not for a pod template.
func defaultRequestsToLimits(resources *v1.ResourceRequirements) {
	resources.Requests = withDefaults(resources.Requests, resources.Limits)
}

func withDefaults(list, defaults v1.ResourceList) v1.ResourceList {
	merged := v1.ResourceList{}
	maps.Copy(merged, defaults)
	maps.Copy(merged, list)
	return merged
}

func larger(a, b v1.ResourceList) v1.ResourceList {
	merged := withDefaults(a, b)
	for name, amount := range b {
		if amount.Cmp(merged[name]) > 0 {
			merged[name] = amount
		}
	}
	return merged
}

func containerNamed(spec *v1.PodSpec, name string) *v1.Container {
	for _, container := range cluster.ContainersOf(spec) {
		if container.Name == name {
			return container
		}
	}
	return nil
}
