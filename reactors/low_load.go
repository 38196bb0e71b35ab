package reactors

import (
	"cmp"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// lowLoad is Koordinator's front end to the loadBalancer, with one for each pool.
type lowLoad struct {
	loadArgs
	loadPool
	Pools []struct {
		Name string `json:"name"`
		loadPool
	} `json:"nodePools"`
	Paused        bool              `json:"paused"`
	DryRun        bool              `json:"dryRun"`
	NumberOfNodes uint16            `json:"numberOfNodes"`
	MaxAgeSeconds uint32            `json:"nodeMetricExpirationSeconds"`
	Namespaces    policy.Namespaces `json:"evictableNamespaces"`
	PodSelectors  []struct {
		Name     string                `json:"name"`
		Selector *metav1.LabelSelector `json:"selector"`
	} `json:"podSelectors"`
	// These two change nothing.
	NodeFit      bool            `json:"nodeFit"`
	CacheTimeout metav1.Duration `json:"detectorCacheTimeout"`

	reactors []rule.Reactor
}

type loadPool struct {
	NodeSelector *metav1.LabelSelector      `json:"nodeSelector"`
	Deviation    bool                       `json:"useDeviationThresholds"`
	Low          percents                   `json:"lowThresholds"`
	High         percents                   `json:"highThresholds"`
	ProdLow      percents                   `json:"prodLowThresholds"`
	ProdHigh     percents                   `json:"prodHighThresholds"`
	Weights      map[v1.ResourceName]uint32 `json:"resourceWeights"`
	Anomaly      struct {
		Abnormalities uint16          `json:"consecutiveAbnormalities"`
		Normalities   uint16          `json:"consecutiveNormalities"`
		Timeout       metav1.Duration `json:"timeout"`
	} `json:"anomalyCondition"`
}

func defaultLowLoad() *lowLoad {
	r := &lowLoad{loadArgs: defaultLoadArgs(time.Minute), MaxAgeSeconds: 180, NodeFit: true}
	r.Anomaly.Abnormalities, r.Anomaly.Normalities = 5, 3
	return r
}

func (r *lowLoad) Reactors() []rule.Reactor {
	if r.Paused {
		return nil
	}
	return r.reactors
}

func (r *lowLoad) Complete(path *field.Path) field.ErrorList {
	errs := append(r.validate(path), r.Namespaces.Validate(path.Child("evictableNamespaces"))...)
	if r.MaxAgeSeconds == 0 {
		errs = append(errs, field.Invalid(path.Child("nodeMetricExpirationSeconds"), 0, "must be more than 0"))
	}
	var selectors, taken []labels.Selector
	for i, entry := range r.PodSelectors {
		selectors = append(selectors, policy.ParseLabelSelector(entry.Selector, path.Child("podSelectors").Index(i).Child("selector"), &errs))
	}
	add := func(pool loadPool, path *field.Path) {
		own, earlier := policy.ParseLabelSelector(pool.NodeSelector, path.Child("nodeSelector"), &errs), slices.Clip(taken)
		taken = append(taken, own)
		metrics := pool.metrics(path, &errs)
		if len(metrics) == 0 {
			return
		}
		r.reactors = append(r.reactors, &loadBalancer{
			loadArgs: r.loadArgs, metrics: metrics, relative: pool.Deviation, maxSampleAge: seconds(r.MaxAgeSeconds), dryRun: r.DryRun,
			sustainedPolls: int(pool.Anomaly.Abnormalities), calmPolls: int(pool.Anomaly.Normalities), minCool: int(r.NumberOfNodes) + 1,
			nodes: func(node *cluster.Node) bool { return own.Matches(node.Labels) && !matchesAny(earlier, node.Labels) },
			pods: func(pod *cluster.Pod) bool {
				return r.Namespaces.Has(pod.Namespace) && (len(selectors) == 0 || matchesAny(selectors, pod.Labels))
			},
		})
	}
	for i, pool := range r.Pools {
		add(pool.inheriting(&r.loadPool), path.Child("nodePools").Index(i))
	}
	if add(r.loadPool, path); len(r.reactors) == 0 && len(errs) == 0 {
		errs = append(errs, field.Required(path.Child("highThresholds"), "or prodHighThresholds, here or in a node pool"))
	}
	return errs
}

func matchesAny(selectors []labels.Selector, set labels.Set) bool {
	return slices.ContainsFunc(selectors, func(selector labels.Selector) bool { return selector.Matches(set) })
}

func (p loadPool) inheriting(top *loadPool) loadPool {
	for own, inherited := range map[*percents]percents{&p.Low: top.Low, &p.High: top.High, &p.ProdLow: top.ProdLow, &p.ProdHigh: top.ProdHigh} {
		if *own == nil {
			*own = inherited
		}
	}
	if p.Weights == nil {
		p.Weights = top.Weights
	}
	p.Anomaly.Abnormalities, p.Anomaly.Normalities = cmp.Or(p.Anomaly.Abnormalities, top.Anomaly.Abnormalities), cmp.Or(p.Anomaly.Normalities, top.Anomaly.Normalities)
	return p
}

func (p *loadPool) metrics(path *field.Path, errs *field.ErrorList) []loadMetric {
	metrics := usageMetrics(p.Low, p.High, p.Deviation, path.Child("lowThresholds"), path.Child("highThresholds"), errs)
	for _, metric := range usageMetrics(p.ProdLow, p.ProdHigh, p.Deviation, path.Child("prodLowThresholds"), path.Child("prodHighThresholds"), errs) {
		if whole, ok := p.High[metric.basis]; ok && !p.Deviation && p.ProdHigh[metric.basis] > whole {
			*errs = append(*errs, field.Invalid(path.Child("prodHighThresholds", metric.Name), metric.hot, "must not be above highThresholds"))
		}
		metric.Name, metric.production = "prod "+metric.Name, true
		metrics = append(metrics, metric)
	}
	for i := range metrics {
		if weight, ok := p.Weights[metrics[i].basis]; ok {
			metrics[i].weight = float64(weight)
		}
		lows := p.Low
		if metrics[i].production {
			lows = p.ProdLow
		}
		if low, set := lows[metrics[i].basis]; p.Deviation && set && low == 0 {
			metrics[i].levels = between(unbounded, unbounded) // Koordinator's way to switch a resource off
		}
	}
	if len(p.High)+len(p.ProdHigh) == 0 {
		return nil
	}
	return withMeasured(metrics)
}
