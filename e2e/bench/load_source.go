package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// serveLoad answers Reflex's default queries as Prometheus would, with the CPU load in percent that cpuByNode returns.
// A real server would compete with the measured programs for the cores. Pods have no series, so Reflex estimates their usage.
func serveLoad(cpuByNode func() map[string]float64) *httptest.Server {
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		result := map[string]any{"resultType": model.ValVector, "result": answerQuery(r.FormValue("query"), cpuByNode())}
		w.Header().Set("Content-Type", "application/json")
		// Reflex reports a lost reply as a failed poll.
		_ = json.NewEncoder(w).Encode(map[string]any{"status": "success", "data": result})
	}))
}

func answerQuery(query string, cpuByNode map[string]float64) model.Vector {
	const memoryPercent = 30
	now := model.Now()
	vector := model.Vector{}
	for node, cpu := range cpuByNode {
		sample := &model.Sample{Metric: model.Metric{"node": model.LabelValue(node)}, Timestamp: now}
		switch {
		case strings.Contains(query, "timestamp("):
			sample.Value = model.SampleValue(now.Unix())
		case query == rig.CPUMetric:
			sample.Value = model.SampleValue(cpu)
		case query == rig.MemoryMetric:
			sample.Value = memoryPercent
		default:
			return vector
		}
		vector = append(vector, sample)
	}
	return vector
}
