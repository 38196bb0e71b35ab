package reactors

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// clusterLoad is the measured load of all nodes, as one view shows it. It answers questions about destinations.
type clusterLoad struct {
	balancer *loadBalancer
	view     *rule.View
	series   *cluster.LoadSeries
	// levels has the absolute levels of each of the balancer's metrics.
	levels []loadLevels
}

func newClusterLoad(balancer *loadBalancer, view *rule.View, levels []loadLevels) clusterLoad {
	return clusterLoad{
		balancer: balancer,
		view:     view,
		series:   view.LoadSeries(view.LoadSeriesName),
		levels:   levels,
	}
}

// freshReading returns the node's reading, which is empty if there is none or it has expired.
func (c clusterLoad) freshReading(nodeName string) cluster.Reading {
	reading, _ := c.series.Fresh(nodeName, c.view.Now, c.balancer.maxSampleAge)
	return reading
}

// isCool reports whether the node is known to have room for more load. The metrics of the production class
// count only if that load is a production pod's.
func (c clusterLoad) isCool(node *cluster.Node, forProductionPod bool) bool {
	reading := c.freshReading(node.Name)
	for i, value := range reading.Values {
		applies := forProductionPod || !c.balancer.metrics[i].productionOnly
		if applies && value >= c.levels[i].cool {
			return false
		}
	}
	return reading.Values != nil && reading.HotPolls == 0
}

// countCoolNodes stops once it has found enough.
func (c clusterLoad) countCoolNodes(enough int) int {
	const forProductionPod = false
	count := 0
	for _, node := range c.view.Nodes() {
		if count >= enough {
			break
		}
		if c.balancer.covers(c.view, node) && !node.Cordoned && c.isCool(node, forProductionPod) {
			count++
		}
	}
	return count
}

// canAbsorb reports whether the node can take the shift, on top of the load that is already on its way there,
// without turning hot. It is true for a node whose load is unknown.
func (c clusterLoad) canAbsorb(node *cluster.Node, shift *cluster.LoadShift, sourceName string) bool {
	source := c.view.Node(sourceName)
	arrivals := c.series.ArrivalsOn(node.Name)
	for i, value := range c.freshReading(node.Name).Values {
		metric := &c.balancer.metrics[i]
		value += metric.convert(shift.Amounts[i], source, node)
		for _, arrival := range arrivals {
			value += metric.convert(arrival.Amounts[i], c.view.Node(arrival.From), node)
		}
		if value > c.levels[i].hot*(1+epsilon) {
			return false
		}
	}
	return true
}
