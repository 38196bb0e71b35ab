package load

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/url"
	"strings"
	"time"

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
	httpClient, err := newHTTPClient(config, address.User, secretToken)
	if err != nil {
		return nil, err
	}
	httpClient.Transport = sizeLimit{next: httpClient.Transport}
	address.User = nil
	client, err := api.NewClient(api.Config{Address: address.String(), Client: httpClient})
	if err != nil {
		return nil, err
	}
	return &Prometheus{api: promv1.NewAPI(faultClient{Client: client, headers: config.Headers}), config: config}, nil
}

// PrometheusName is the Name of every Prometheus.
const PrometheusName = "Prometheus"

// Name implements Source.
func (*Prometheus) Name() string { return PrometheusName }

// Nodes implements Source.
func (p *Prometheus) Nodes(
	ctx context.Context,
	query rule.LoadQuery,
	nodes *Directory,
	now time.Time,
) (map[string]cluster.Reading, error) {
	readings := map[string]cluster.Reading{}
	for i, metric := range query.Metrics {
		samples, err := p.samples(ctx, metric.Query, nodes)
		if err != nil {
			return nil, fmt.Errorf("metric %s: %w", metric.Name, err)
		}
		known := make(map[string]cluster.Reading, len(samples))
		for node, s := range samples {
			reading := readings[node]
			// Drop a node that lacks an earlier metric, or whose sample is too old.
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
	vector, err := p.queryVector(ctx, query, time.Time{})
	if err != nil || len(vector) == 0 {
		return nil, err
	}
	ages, err := p.queryAges(ctx, query, vector[0].Timestamp.Time(), nodes)
	if err != nil {
		return nil, err
	}
	samples := make(map[string]sample, len(vector))
	for node, value := range nodes.highest(vector) {
		if age, known := ages.of(node); known && isPlausible(value) {
			samples[node] = sample{value: value, age: age}
		}
	}
	return samples, nil
}

// Pods implements Source. The default queries take a max so that a container that two jobs scrape
// counts once. They use irate, because rate would understate the usage of a young pod.
func (p *Prometheus) Pods(
	ctx context.Context,
	_ rule.LoadQuery,
	namespaces []string,
	_ time.Time,
) (map[string]cluster.Resources, error) {
	selector := fmt.Sprintf(`{container!="",container!="POD",namespace=~%q}`, strings.Join(namespaces, "|"))
	sumByPod := func(series string) string {
		return "sum by (namespace, pod) (max by (namespace, pod, container) (" + series + "))"
	}
	cpuQuery := sumByPod("irate(container_cpu_usage_seconds_total" + selector + "[5m])")
	memoryQuery := sumByPod("container_memory_working_set_bytes" + selector)
	cores, err := p.queryByPod(ctx, cmp.Or(p.config.PodQueries.CPU, cpuQuery))
	if err != nil {
		return nil, err
	}
	bytes, err := p.queryByPod(ctx, cmp.Or(p.config.PodQueries.Memory, memoryQuery))
	usage := map[string]cluster.Resources{}
	for key, memory := range bytes {
		if cpu, measured := cores[key]; measured {
			usage[key] = cluster.Resources{CPU: int64(math.Round(cpu * 1000)), Memory: int64(memory)}
		}
	}
	return usage, err
}

func (p *Prometheus) queryByPod(ctx context.Context, query string) (map[string]float64, error) {
	vector, err := p.queryVector(ctx, query, time.Time{})
	values := map[string]float64{}
	for _, series := range vector {
		if value := float64(series.Value); isPlausible(value) {
			key := cluster.Key(string(series.Metric["namespace"]), string(series.Metric["pod"]))
			values[key] = max(values[key], value)
		}
	}
	return values, err
}

// isPlausible reports whether a value can be a real measurement. NaN and the infinities cannot.
func isPlausible(value float64) bool { return value >= 0 && value < 1e18 }

func (p *Prometheus) queryVector(ctx context.Context, query string, at time.Time) (model.Vector, error) {
	result, err := p.query(ctx, query, at)
	if err != nil {
		return nil, err
	}
	vector, isVector := result.(model.Vector)
	if !isVector {
		return nil, newFault(WrongType, "the result is a %s, but must be an instant vector with a series for each node", result.Type())
	}
	return vector, nil
}

func (p *Prometheus) query(ctx context.Context, query string, at time.Time) (model.Value, error) {
	timeout := cmp.Or(p.config.Timeout.Duration, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, _, _, err := p.api.Query(ctx, query, at)
	_, hasFault := errors.AsType[*faultError](err)
	switch {
	case err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, newFault(Timeout, "there was no reply within %v", timeout)
	case hasFault:
		return nil, err
	case err != nil || result == nil:
		return nil, newFault(Malformed, "the reply's result cannot be read; check that the query gives an instant vector")
	}
	return result, nil
}
