package reactors

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// highLoad takes pods off a node whose measured load is over a threshold, until
// it should be under the target.
type highLoad struct {
	policy.Selection
	Metrics              []loadMetric    `json:"metrics"`
	PollInterval         metav1.Duration `json:"pollInterval"`
	SustainedPolls       int             `json:"sustainedPolls"`
	Cooldown             metav1.Duration `json:"cooldown"`
	MaxSampleAge         metav1.Duration `json:"maxSampleAge"`
	MinNodes             uint16          `json:"minNodes"`
	MinNodesBelowTarget  uint16          `json:"minNodesBelowTarget"`
	RequireOptIn         bool            `json:"requireOptIn"`
	RequireMajorityReady bool            `json:"requireMajorityReady"`
}

type loadMetric struct {
	Name      string   `json:"name"`
	Query     string   `json:"query"`
	Threshold *float64 `json:"threshold"`
	Target    *float64 `json:"target"`
}

// standardQueries are the recording rules of Tencent's descheduler, in percent.
var standardQueries = map[string]string{"cpu": "cpu_usage_avg_5m", "memory": "mem_usage_avg_5m"}

func defaultHighLoad() *highLoad {
	return &highLoad{
		Metrics:              []loadMetric{{Name: "cpu"}, {Name: "memory"}},
		PollInterval:         metav1.Duration{Duration: 15 * time.Second},
		SustainedPolls:       2,
		Cooldown:             metav1.Duration{Duration: 5 * time.Minute},
		MaxSampleAge:         metav1.Duration{Duration: 3 * time.Minute},
		MinNodes:             5,
		MinNodesBelowTarget:  4,
		RequireOptIn:         true,
		RequireMajorityReady: true,
	}
}

func (r *highLoad) Complete(path *field.Path) field.ErrorList {
	errs := append(r.Selection.Complete(path), policy.NotNegative(r.Cooldown, path.Child("cooldown"))...)
	if r.PollInterval.Duration <= 0 {
		errs = append(errs, field.Invalid(path.Child("pollInterval"), r.PollInterval.Duration.String(), "must be more than 0"))
	}
	if r.MaxSampleAge.Duration <= 0 {
		errs = append(errs, field.Invalid(path.Child("maxSampleAge"), r.MaxSampleAge.Duration.String(), "must be more than 0"))
	}
	if r.SustainedPolls < 1 {
		errs = append(errs, field.Invalid(path.Child("sustainedPolls"), r.SustainedPolls, "must be 1 or more"))
	}
	if len(r.Metrics) == 0 {
		errs = append(errs, field.Required(path.Child("metrics"), "list a metric, or leave the arg out for cpu and memory"))
	}
	for i := range r.Metrics {
		metric, at := &r.Metrics[i], path.Child("metrics").Index(i)
		if slices.ContainsFunc(r.Metrics[:i], func(m loadMetric) bool { return m.Name == metric.Name }) {
			errs = append(errs, field.Duplicate(at.Child("name"), metric.Name))
		}
		errs = append(errs, metric.complete(at)...)
	}
	return errs
}

func (m *loadMetric) complete(path *field.Path) (errs field.ErrorList) {
	if query, standard := standardQueries[m.Name]; standard {
		if m.Query == "" {
			m.Query = query
		}
		if m.Threshold == nil {
			m.Threshold = new(80.0)
		}
		if m.Target == nil {
			m.Target = new(60.0)
		}
	}
	require := func(name string, present bool) {
		if !present {
			errs = append(errs, field.Required(path.Child(name), "only the metrics named cpu and memory have defaults"))
		}
	}
	require("name", m.Name != "")
	require("query", m.Query != "")
	require("threshold", m.Threshold != nil)
	require("target", m.Target != nil)
	if len(errs) == 0 && (*m.Target <= 0 || *m.Target > *m.Threshold) {
		errs = append(errs, field.Invalid(path.Child("target"), *m.Target, "must be more than 0 and at most the threshold"))
	}
	return errs
}

func (r *highLoad) LoadQuery() rule.LoadQuery {
	query := rule.LoadQuery{PollInterval: r.PollInterval.Duration, MaxSampleAge: r.MaxSampleAge.Duration}
	for _, metric := range r.Metrics {
		query.Metrics = append(query.Metrics, rule.LoadMetric{Name: metric.Name, Query: metric.Query, Threshold: *metric.Threshold})
	}
	return query
}
