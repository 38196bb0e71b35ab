package load

import (
	"net"
	"net/netip"
	"strings"

	"github.com/prometheus/common/model"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const nodeLabel = "node"

// Directory finds the node that a series is about.
type Directory struct {
	names       map[string]bool
	allocatable map[string]cluster.Resources
	// addresses maps to "" what more than one node claims, such as a NAT's IP.
	addresses map[string]string
}

// NewDirectory copies what it needs from the nodes.
func NewDirectory(nodes []*cluster.Node) *Directory {
	d := &Directory{names: make(map[string]bool, len(nodes)), allocatable: map[string]cluster.Resources{}, addresses: map[string]string{}}
	for _, node := range nodes {
		d.names[node.Name], d.allocatable[node.Name] = true, node.Allocatable
		for _, address := range node.Addresses {
			address = canonical(address)
			if owner, taken := d.addresses[address]; taken && owner != node.Name {
				d.addresses[address] = ""
			} else {
				d.addresses[address] = node.Name
			}
		}
	}
	return d
}

func canonical(host string) string {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		return ip.String()
	}
	return strings.ToLower(host)
}

func (d *Directory) nodeOf(series model.Metric) string {
	if name := string(series[nodeLabel]); d.names[name] {
		return name
	}
	host := string(series[model.InstanceLabel])
	if withoutPort, _, err := net.SplitHostPort(host); err == nil {
		host = withoutPort
	}
	if host = canonical(host); d.names[host] {
		return host
	}
	return d.addresses[host]
}

// highest returns each node's highest value. A NaN beats any number.
func (d *Directory) highest(vector model.Vector) map[string]float64 {
	values := map[string]float64{}
	for _, series := range vector {
		node, value := d.nodeOf(series.Metric), float64(series.Value)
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
