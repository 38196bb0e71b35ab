package reactors

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// lowLoad holds the args of Koordinator's rule LowNodeLoad. It has one loadBalancer for each node pool.
type lowLoad struct {
	loadArgs
	// The top-level nodePool gives defaults to NodePools, and takes the nodes that none of those selects.
	nodePool
	NodePools []struct {
		Name string `json:"name"`
		nodePool
	} `json:"nodePools"`
	Paused                      bool              `json:"paused"`
	DryRun                      bool              `json:"dryRun"`
	NumberOfNodes               uint16            `json:"numberOfNodes"`
	NodeMetricExpirationSeconds uint32            `json:"nodeMetricExpirationSeconds"`
	Namespaces                  policy.Namespaces `json:"evictableNamespaces"`
	PodSelectors                []struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"podSelectors"`
	// NodeFit and DetectorCacheTimeout have no effect. They are accepted so that Koordinator's policies load.
	NodeFit              bool            `json:"nodeFit"`
	DetectorCacheTimeout metav1.Duration `json:"detectorCacheTimeout"`

	reactors []rule.Reactor
}

func defaultLowLoad() *lowLoad {
	r := &lowLoad{
		loadArgs:                    defaultLoadArgs(time.Minute),
		NodeMetricExpirationSeconds: 180,
		NodeFit:                     true,
	}
	r.Anomaly.Abnormalities = 5
	r.Anomaly.Normalities = 3
	return r
}

func (r *lowLoad) Reactors() []rule.Reactor {
	if r.Paused {
		return nil
	}
	return r.reactors
}

func (r *lowLoad) Complete(path *field.Path) field.ErrorList {
	errs := r.validate(path)
	errs = append(errs, r.Namespaces.Validate(path.Child("evictableNamespaces"))...)
	if r.NodeMetricExpirationSeconds == 0 {
		errs = append(errs, field.Invalid(path.Child("nodeMetricExpirationSeconds"), 0, "must be more than 0"))
	}
	var podSelectors []labels.Selector
	for i, entry := range r.PodSelectors {
		selectorPath := path.Child("podSelectors").Index(i).Child("selector")
		podSelectors = append(podSelectors, policy.ParseLabelSelector(entry.Selector, selectorPath, &errs))
	}

	// A node belongs to the first pool that selects it.
	var nodeSelectors []labels.Selector
	addPool := func(pool nodePool, poolPath *field.Path) {
		earlier := slices.Clip(nodeSelectors)
		own := policy.ParseLabelSelector(pool.NodeSelector, poolPath.Child("nodeSelector"), &errs)
		nodeSelectors = append(nodeSelectors, own)
		inPool := func(node *cluster.Node) bool { return own.Matches(node.Labels) && !matchesAny(earlier, node.Labels) }

		metrics, metricErrs := pool.metrics(poolPath)
		errs = append(errs, metricErrs...)
		if len(metrics) > 0 {
			r.reactors = append(r.reactors, r.newBalancer(&pool, metrics, inPool, podSelectors))
		}
	}
	for i, pool := range r.NodePools {
		addPool(pool.withDefaultsFrom(&r.nodePool), path.Child("nodePools").Index(i))
	}
	addPool(r.nodePool, path)

	if len(r.reactors) == 0 && len(errs) == 0 {
		errs = append(errs, field.Required(path.Child("highThresholds"), "or prodHighThresholds, here or in a node pool"))
	}
	return errs
}

func (r *lowLoad) newBalancer(
	pool *nodePool, metrics []loadMetric, inPool func(*cluster.Node) bool, podSelectors []labels.Selector,
) *loadBalancer {
	return &loadBalancer{
		loadArgs: r.loadArgs,
		loadMonitor: loadMonitor{
			metrics:          metrics,
			relativeToMean:   pool.usesDeviation(),
			pollInterval:     r.PollInterval.Duration,
			maxSampleAge:     seconds(r.NodeMetricExpirationSeconds),
			calmPollsToReset: int(pool.Anomaly.Normalities),
			inPool:           inPool,

			prefersNodeMetrics: true,
		},
		sustainedPolls: max(int(pool.Anomaly.Abnormalities), 1),
		minCoolNodes:   int(r.NumberOfNodes) + 1,
		selectsPod: func(pod *cluster.Pod) bool {
			return r.Namespaces.Has(pod.Namespace) && (len(podSelectors) == 0 || matchesAny(podSelectors, pod.Labels))
		},
		dryRun: r.DryRun,
		remedies: loadRemedies{
			measuring:       "wait, or lower the rule's anomalyCondition.consecutiveAbnormalities",
			tooFewCoolNodes: "add a node to the pool, raise lowThresholds, or lower numberOfNodes if that is set",
		},
	}
}

func matchesAny(selectors []labels.Selector, set labels.Labels) bool {
	return slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(set) })
}
