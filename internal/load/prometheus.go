package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metricsql"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Prometheus is a client for one server.
type Prometheus struct {
	api    promv1.API
	config *policy.Prometheus
}

const defaultTimeout = 30 * time.Second

// NewPrometheus returns a client. secretToken is called only if the settings name a Secret.
func NewPrometheus(config *policy.Prometheus, secretToken func() (string, error)) (*Prometheus, error) {
	address, err := url.Parse(config.URL)
	if err != nil {
		return nil, policy.CheckURL(config.URL)
	}
	next := http.DefaultTransport.(*http.Transport).Clone()
	if next.TLSClientConfig, err = tlsConfig(config); err != nil {
		return nil, err
	}
	signing := &transport{config: config, user: address.User, secretToken: secretToken, next: next}
	address.User = nil
	client, err := api.NewClient(api.Config{Address: address.String(), RoundTripper: signing})
	if err != nil {
		return nil, err
	}
	return &Prometheus{api: promv1.NewAPI(client), config: config}, nil
}

// Nodes implements Source.
func (p *Prometheus) Nodes(ctx context.Context, query rule.LoadQuery, nodes *Directory, now time.Time) (map[string]cluster.Reading, error) {
	readings := map[string]cluster.Reading{}
	for i, metric := range query.Metrics {
		samples, err := p.samples(ctx, metric.Query, nodes)
		if err != nil {
			return nil, fmt.Errorf("metric %s: %w", metric.Name, err)
		}
		known := map[string]cluster.Reading{}
		for node, s := range samples {
			reading := readings[node]
			if len(reading.Values) != i || s.age > query.MaxSampleAge {
				continue
			}
			reading.Values = append(reading.Values, s.value)
			if sampled := now.Add(-s.age); i == 0 || sampled.Before(reading.SampledAt) {
				reading.SampledAt = sampled
			}
			known[node] = reading
		}
		readings = known
	}
	return readings, nil
}

type sample struct {
	value float64
	age   time.Duration
}

// samples returns each node's value, or its highest where it has several.
func (p *Prometheus) samples(ctx context.Context, query string, nodes *Directory) (map[string]sample, error) {
	vector, err := p.vector(ctx, query, time.Time{})
	if err != nil || len(vector) == 0 {
		return nil, err
	}
	ages, err := p.ages(ctx, query, vector[0].Timestamp.Time(), nodes)
	if err != nil {
		return nil, err
	}
	samples := map[string]sample{}
	for node, value := range nodes.highest(vector) {
		if age, known := ages.of(node); known && plausible(value) {
			samples[node] = sample{value: value, age: age}
		}
	}
	return samples, nil
}

// ages returns how old the data behind a query is on each node, by the server's
// own clock. The result of an instant query is stamped with the time of the
// query, and so is timestamp() of anything but a plain selector, so each of the
// query's selectors is asked by itself.
func (p *Prometheus) ages(ctx context.Context, query string, at time.Time, nodes *Directory) (*ages, error) {
	found := &ages{byNode: map[string]time.Duration{}}
	age := func(seconds float64) time.Duration { return at.Sub(time.UnixMilli(int64(seconds * 1000))) }
	for _, selector := range selectorsOf(query) {
		vector, err := p.vector(ctx, fmt.Sprintf("max by (%s, %s) (timestamp(%s))", nodeLabel, model.InstanceLabel, selector), at)
		if err != nil {
			return nil, err
		}
		byNode := nodes.highest(vector)
		for node, seconds := range byNode {
			found.byNode[node] = max(found.byNode[node], age(seconds))
		}
		if len(vector) > 0 && len(byNode) == 0 {
			newest := slices.MaxFunc(vector, func(a, b *model.Sample) int { return cmp.Compare(a.Value, b.Value) })
			found.nameless, found.atLeast = true, max(found.atLeast, age(float64(newest.Value)))
		}
	}
	return found, nil
}

type ages struct {
	byNode map[string]time.Duration
	// nameless is set when the series of some selector name no node. No node's
	// data is then newer than the newest of those, which is atLeast old.
	nameless bool
	atLeast  time.Duration
}

func (a *ages) of(node string) (age time.Duration, known bool) {
	age, known = a.byNode[node]
	return max(age, a.atLeast), known || a.nameless && len(a.byNode) == 0
}

// selectorsOf lists the series selectors in a query, or else the query itself.
func selectorsOf(query string) []string {
	var selectors []string
	if expression, err := metricsql.Parse(query); err == nil {
		metricsql.VisitAll(expression, func(e metricsql.Expr) {
			if _, ok := e.(*metricsql.MetricExpr); ok {
				selectors = append(selectors, string(e.AppendString(nil)))
			}
		})
	}
	if len(selectors) == 0 {
		return []string{query + "\n"} // the newline ends a trailing comment
	}
	slices.Sort(selectors)
	return slices.Compact(selectors)
}

// Pods implements Source. Where two jobs scrape one container, the max counts it once. A
// plain rate would make a young pod look small.
func (p *Prometheus) Pods(ctx context.Context, _ rule.LoadQuery, namespaces []string, _ time.Time) (map[string]cluster.Resources, error) {
	selector := fmt.Sprintf(`{container!="",container!="POD",namespace=~%q}`, strings.Join(namespaces, "|"))
	byPod := func(series string) string {
		return "sum by (namespace, pod) (max by (namespace, pod, container) (" + series + "))"
	}
	cores, err := p.byPod(ctx, cmp.Or(p.config.PodQueries.CPU, byPod("irate(container_cpu_usage_seconds_total"+selector+"[5m])")))
	if err != nil {
		return nil, err
	}
	bytes, err := p.byPod(ctx, cmp.Or(p.config.PodQueries.Memory, byPod("container_memory_working_set_bytes"+selector)))
	usage := map[string]cluster.Resources{}
	for key, memory := range bytes {
		if cpu, measured := cores[key]; measured {
			usage[key] = cluster.Resources{CPU: int64(math.Round(cpu * 1000)), Memory: int64(memory)}
		}
	}
	return usage, err
}

func (p *Prometheus) byPod(ctx context.Context, query string) (map[string]float64, error) {
	vector, err := p.vector(ctx, query, time.Time{})
	values := map[string]float64{}
	for _, series := range vector {
		if value := float64(series.Value); plausible(value) {
			key := cluster.Key(string(series.Metric["namespace"]), string(series.Metric["pod"]))
			values[key] = max(values[key], value)
		}
	}
	return values, err
}

// plausible is false for NaN too.
func plausible(value float64) bool { return value >= 0 && value < 1e18 }

func (p *Prometheus) vector(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	timeout := cmp.Or(p.config.Timeout.Duration, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, _, _, err := p.api.Query(ctx, query, at)
	urlErr, unanswered := errors.AsType[*url.Error](err)
	vector, isVector := result.(model.Vector)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return nil, failed(Timeout, "there was no reply within %v", timeout)
	case unanswered:
		return nil, urlErr.Err // the URL may hold a credential
	case err != nil || !isVector:
		return nil, failed(Malformed, "the reply's result cannot be read")
	}
	return vector, nil
}
