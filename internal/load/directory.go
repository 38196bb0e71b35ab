package load

import (
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/prometheus/common/model"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const nodeLabel = "node"

// Directory maps a Prometheus series to its node, by the node label or by the address in the
// instance label.
type Directory struct {
	allocatable map[string]cluster.Resources
	// byAddress maps each address to its node. An address that several nodes share, such as a NAT's
	// IP, maps to "". It is made on first use, because most series have the node label.
	byAddress func() map[string]string
}

type nodeAddresses struct {
	node      string
	addresses []string
}

// NewDirectory copies what it needs from the nodes. It does little else, as its caller holds the engine's lock.
func NewDirectory(nodes []*cluster.Node) *Directory {
	allocatable := make(map[string]cluster.Resources, len(nodes))
	addresses := make([]nodeAddresses, len(nodes))
	for i, node := range nodes {
		allocatable[node.Name] = node.Allocatable
		addresses[i] = nodeAddresses{node: node.Name, addresses: node.Addresses}
	}
	byAddress := sync.OnceValue(func() map[string]string { return indexByAddress(addresses) })
	return &Directory{allocatable: allocatable, byAddress: byAddress}
}

func indexByAddress(nodes []nodeAddresses) map[string]string {
	index := make(map[string]string, len(nodes))
	for _, each := range nodes {
		for _, address := range each.addresses {
			address = canonicalHost(address)
			if owner, taken := index[address]; taken && owner != each.node {
				index[address] = ""
			} else {
				index[address] = each.node
			}
		}
	}
	return index
}

func (d *Directory) has(node string) bool {
	_, known := d.allocatable[node]
	return known
}

func canonicalHost(host string) string {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.String()
	}
	return strings.ToLower(host)
}

func (d *Directory) nodeOf(series model.Metric) string {
	if name := string(series[nodeLabel]); d.has(name) {
		return name
	}
	host := string(series[model.InstanceLabel])
	if withoutPort, _, err := net.SplitHostPort(host); err == nil {
		host = withoutPort
	}
	host = canonicalHost(host)
	if d.has(host) {
		return host
	}
	return d.byAddress()[host]
}

// highest returns the highest value among each node's series. If any of them is NaN, so is the
// result.
func (d *Directory) highest(vector model.Vector) map[string]float64 {
	values := make(map[string]float64, len(vector))
	for _, series := range vector {
		node := d.nodeOf(series.Metric)
		value := float64(series.Value)
		if node == "" || series.Histogram != nil {
			continue
		}
		if other, ok := values[node]; ok {
			value = max(value, other)
		}
		values[node] = value
	}
	return values
}
