package cluster

import (
	"strconv"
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

	RequestOnlyAnnotation  = "descheduler.alpha.kubernetes.io/request-evict-only"
	EvacuatingAnnotation   = "descheduler.alpha.kubernetes.io/eviction-in-progress"
	EvictionCostAnnotation = "scheduling.koordinator.sh/eviction-cost"
	SoftEvictionAnnotation = "scheduling.koordinator.sh/soft-eviction"

	PausedAnnotation   = "reflex.descheduler.io/paused"
	PauseAllAnnotation = "reflex.descheduler.io/pause-all"
	MethodAnnotation   = "reflex.descheduler.io/eviction-policy"
	WindowAnnotation   = "reflex.descheduler.io/maintenance-window"
	ResetAnnotation    = "reflex.descheduler.io/reset-backoff"

	configSourceAnnotation = "kubernetes.io/config.source"
)

var markAnnotations = []string{
	EvictAnnotation, EvictableAnnotation, PreferNoEvictionAnnotation, DoNotDisruptAnnotation,
	SafeToEvictAnnotation, configSourceAnnotation, v1.MirrorPodAnnotationKey,
	RequestOnlyAnnotation, EvacuatingAnnotation, EvictionCostAnnotation, v1.PodDeletionCost, SoftEvictionAnnotation,
	PausedAnnotation, MethodAnnotation, WindowAnnotation, ResetAnnotation,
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
	Paused bool

	// RequestOnly says that the pod's controller takes evictions over, and
	// Evacuating that it is at work on one.
	RequestOnly, Evacuating    bool
	SoftEvicted                bool
	EvictionCost, DeletionCost int32
	// Method, Windows and Reset are the annotations' values, unparsed.
	Method, Windows, Reset string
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
		Paused:           switchedOn(annotations, PausedAnnotation),
		RequestOnly:      has(RequestOnlyAnnotation),
		Evacuating:       has(EvacuatingAnnotation),
		SoftEvicted:      has(SoftEvictionAnnotation),
		EvictionCost:     parseCost(annotations[EvictionCostAnnotation]),
		DeletionCost:     parseCost(annotations[v1.PodDeletionCost]),
		Method:           strings.TrimSpace(annotations[MethodAnnotation]),
		Windows:          strings.TrimSpace(annotations[WindowAnnotation]),
		Reset:            annotations[ResetAnnotation],
	}
	if duration, err := time.ParseDuration(annotations[DoNotDisruptAnnotation]); err == nil {
		marks.DoNotDisruptFor = duration
	}
	return marks
}

// switchedOn takes any value but "false" for yes, so that a brake with a typo in it
// still holds.
func switchedOn(annotations map[string]string, key string) bool {
	value, ok := annotations[key]
	return ok && !strings.EqualFold(strings.TrimSpace(value), "false")
}

// parseCost gives 0 for anything but a plain int32, as Koordinator does.
func parseCost(text string) int32 {
	if text == "" || text[0] == '+' || text[0] == '0' {
		return 0
	}
	cost, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0
	}
	return int32(cost)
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
