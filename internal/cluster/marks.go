package cluster

import (
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
)

// The annotations that say whether a pod may be moved.
const (
	EvictAnnotation            = "descheduler.alpha.kubernetes.io/evict"
	EvictableAnnotation        = "descheduler.alpha.kubernetes.io/evictable"
	PreferNoEvictionAnnotation = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
	DoNotDisruptAnnotation     = "karpenter.sh/do-not-disrupt"
	SafeToEvictAnnotation      = "cluster-autoscaler.kubernetes.io/safe-to-evict"

	configSourceAnnotation = "kubernetes.io/config.source"
)

var markAnnotations = []string{
	EvictAnnotation, EvictableAnnotation, PreferNoEvictionAnnotation, DoNotDisruptAnnotation,
	SafeToEvictAnnotation, configSourceAnnotation, v1.MirrorPodAnnotationKey,
}

// Marks is what the annotations of a pod or workload say about moving it.
type Marks struct {
	// OptOut protects from every rule, and beats every other mark.
	OptOut bool
	// OptIn satisfies requireOptIn.
	OptIn bool
	// Evict waives the evictor's protections.
	Evict            bool
	PreferNoEviction bool
	// DoNotDisrupt is an autoscaler's mark, which optional moves respect.
	DoNotDisrupt bool
	// DoNotDisruptFor is the same mark, limited to the start of the pod's life.
	DoNotDisruptFor time.Duration
	// Static is set on static pods and their mirrors.
	Static bool
}

func newMarks(annotations map[string]string) Marks {
	has := func(key string) bool {
		_, ok := annotations[key]
		return ok
	}
	is := func(key, value string) bool {
		return strings.EqualFold(strings.TrimSpace(annotations[key]), value)
	}
	marks := Marks{
		OptOut:           is(EvictAnnotation, "false") || is(EvictableAnnotation, "false"),
		OptIn:            is(EvictableAnnotation, "true"),
		Evict:            has(EvictAnnotation) && !is(EvictAnnotation, "false"),
		PreferNoEviction: has(PreferNoEvictionAnnotation),
		DoNotDisrupt:     is(DoNotDisruptAnnotation, "true") || is(SafeToEvictAnnotation, "false"),
		Static:           has(v1.MirrorPodAnnotationKey) || has(configSourceAnnotation) && !is(configSourceAnnotation, "api"),
	}
	if duration, err := time.ParseDuration(annotations[DoNotDisruptAnnotation]); err == nil {
		marks.DoNotDisruptFor = duration
	}
	return marks
}

// onlyMarks drops the annotations that newMarks does not read.
func onlyMarks(annotations map[string]string) map[string]string {
	var kept map[string]string
	for _, key := range markAnnotations {
		if value, ok := annotations[key]; ok {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[key] = value
		}
	}
	return kept
}
