package engine

import (
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Gauge is the measured load that one rule needs to have polled.
type Gauge struct {
	Name, Profile, Strategy string
	rule.LoadQuery
	// Judge is the rule's. It must be called within Update.
	Judge func(map[string]cluster.Reading)
}

// Gauges lists what the policy's rules need polled. It must not run beside SetPolicy.
func (e *Engine) Gauges() []Gauge {
	var gauges []Gauge
	for _, r := range e.rules {
		if reader, ok := r.Reactor.(rule.LoadReader); ok {
			judge := func(readings map[string]cluster.Reading) {
				r.view.Now = e.clock.Now()
				reader.Judge(&r.view, readings)
			}
			gauges = append(gauges, Gauge{Name: r.view.RuleID, Profile: r.profile, Strategy: r.strategy, LoadQuery: reader.LoadQuery(), Judge: judge})
		}
	}
	return gauges
}

// gaugeName stays the same over a reload that keeps the metrics, so that a node's
// cooldown does.
func (e *Engine) gaugeName(r *activeRule, query rule.LoadQuery) string {
	name := fmt.Sprintf("%s/%s/%08x", r.profile, r.strategy, crc32.ChecksumIEEE(fmt.Append(nil, query.Metrics, query.Derived)))
	for slices.ContainsFunc(e.rules, func(other *activeRule) bool { return other.view.RuleID == name }) {
		name += "+"
	}
	return name
}
