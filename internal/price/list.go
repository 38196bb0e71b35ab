package price

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// HoursPerMonth is the mean length of a month, as the clouds' price lists take it.
const HoursPerMonth = 730

// Price is what a node costs, or what several cost together.
type Price struct {
	// Hourly is at least 0, and may be 0.
	Hourly float64
	// Estimated is true if some of the price is worked out from the size of a node.
	Estimated bool
}

// Plus returns the sum of two prices.
func (p Price) Plus(other Price) Price {
	return Price{Hourly: p.Hourly + other.Hourly, Estimated: p.Estimated || other.Estimated}
}

// Source is where a node's price comes from.
type Source uint8

// The first of these sources that has a price for a node is used.
const (
	Annotation Source = iota
	Table
	Query
	Estimate
)

// List gives the price of any node. It never changes.
type List struct {
	table   map[string]map[CapacityType]*float64
	queried map[string]float64
	// scale turns an estimate into the currency of the known prices.
	scale float64
}

// List returns the prices as they are now. It also returns a Block if some node's price depends on a priceQuery that has
// no answer. The List then has estimates for those nodes, which are good for a report, but not for choosing what to evict.
func (a *Args) List(view *rule.View) (*List, *rule.Block) {
	list := a.unscaledList(view)
	var knownTotal, estimatedTotal float64
	needsQuery := false
	for _, node := range view.Nodes() {
		hourly, source := list.lookUp(node)
		switch {
		case source == Estimate:
			needsQuery = needsQuery || a.PriceQuery != "" && view.InScope(node)
		case hourly > 0 && !node.Virtual: // A node that is free says nothing about the currency.
			knownTotal += hourly
			estimatedTotal += estimate(node)
		}
	}
	if estimatedTotal > 0 {
		list.scale = knownTotal / estimatedTotal
	}

	queried := view.QueriedPrices(a.PriceQuery)
	var block *rule.Block
	switch {
	case needsQuery && queried == nil:
		block = rule.Blocked(rule.UnknownPrices, "priceQuery has not been answered yet")
	case needsQuery && queried.Failure != "":
		block = rule.Blocked(rule.UnknownPrices, "priceQuery fails: %s", queried.Failure)
	default:
		return list, nil
	}
	return list, block.UntilAny(cluster.QueriedPricesChanged|cluster.NodePriceChanged|cluster.NodeScopeChanged, nil)
}

func (a *Args) unscaledList(view *rule.View) *List {
	list := &List{table: a.Prices, scale: 1}
	if queried := view.QueriedPrices(a.PriceQuery); queried != nil {
		list.queried = queried.Hourly
	}
	return list
}

// Of returns the price that List would give one node. It looks at the other nodes only to scale an estimate.
func (a *Args) Of(view *rule.View, node *cluster.Node) Price {
	list := a.unscaledList(view)
	if list.SourceOf(node) == Estimate {
		list, _ = a.List(view)
	}
	return list.Of(node)
}

// Of returns a node's price.
func (l *List) Of(node *cluster.Node) Price {
	hourly, source := l.lookUp(node)
	if source == Estimate {
		return Price{Hourly: l.scale * estimate(node), Estimated: true}
	}
	return Price{Hourly: hourly}
}

// SourceOf returns where a node's price comes from.
func (l *List) SourceOf(node *cluster.Node) Source {
	_, source := l.lookUp(node)
	return source
}

// lookUp returns a node's known price. If there is none, the source is Estimate.
func (l *List) lookUp(node *cluster.Node) (float64, Source) {
	if node.Price.Valid {
		return node.Price.Hourly, Annotation
	}
	if hourly, listed := l.lookUpInTable(node); listed {
		return hourly, Table
	}
	if hourly, answered := l.queried[node.Name]; answered {
		return hourly, Query
	}
	return 0, Estimate
}

func (l *List) lookUpInTable(node *cluster.Node) (float64, bool) {
	if len(l.table) == 0 {
		return 0, false // Most policies have no table, and the node's labels are the costly part.
	}
	hourly, listed := l.table[instanceTypeOf(node)][capacityTypeOf(node)]
	if !listed {
		return 0, false
	}
	return *hourly, true
}

// These are round figures for an hour on demand at the large clouds, in US dollars.
const (
	perCore = 0.032
	perGiB  = 0.004
	perGPU  = 1.0
	// spotShare is the part of that which a spot node costs.
	spotShare = 0.4
)

func estimate(node *cluster.Node) float64 {
	size := &node.Allocatable
	if node.Virtual {
		// A virtual node claims a vast size, and is billed for its pods.
		size = &node.Requested.Requests
	}
	hourly := perCore*float64(size.CPU)/1000 + perGiB*float64(size.Memory)/(1<<30) + perGPU*float64(size.GPUs())
	if capacityTypeOf(node) == Spot {
		return spotShare * hourly
	}
	return hourly
}
