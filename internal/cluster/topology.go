package cluster

import "sync"

// Domain numbers the values of a topology key, from 0.
type Domain int32

// NoDomain is the Domain of a node that lacks the key.
const NoDomain Domain = -1

// Topology groups the nodes by the value of one label, so that a pass over thousands of nodes compares
// numbers and looks up no label. It is valid until a node is added, removed or relabelled.
type Topology struct {
	Key     string
	domains int
	bySlot  []Domain
	// labelCache is the cache that made the Topology. A store gets a new cache when node labels change.
	labelCache *labelCache
}

// Of returns a node's domain.
func (t *Topology) Of(node *Node) Domain {
	if node.slot >= len(t.bySlot) {
		return NoDomain // The node was added after the Topology was made.
	}
	return t.bySlot[node.slot]
}

// Domains counts the domains.
func (t *Topology) Domains() int { return t.domains }

// DomainsOf counts the domains of some nodes. The nodes that lack the key count as one domain.
func (t *Topology) DomainsOf(nodes []*Node) int {
	seen := make([]bool, t.domains+1)
	count := 0
	for _, node := range nodes {
		if i := t.Of(node) - NoDomain; !seen[i] {
			seen[i] = true
			count++
		}
	}
	return count
}

// labelCache caches what has been computed from the nodes' labels. All forks and snapshots with the same
// nodes and labels share one, which is why it has a lock. It affects only speed, and never an answer.
type labelCache struct {
	mu              sync.Mutex
	topologies      map[string]*Topology
	bestPreferences map[*Template]int64
	searchOrder     []int
}

func newLabelCache() *labelCache {
	return &labelCache{topologies: map[string]*Topology{}, bestPreferences: map[*Template]int64{}}
}

func (m *labelCache) topology(key string, nodes []*Node, slots int) *Topology {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.topologies[key]; known != nil {
		return known
	}
	topology := &Topology{Key: key, bySlot: make([]Domain, slots), labelCache: m}
	domains := map[string]Domain{}
	for _, node := range nodes {
		value, labelled := node.Labels[key]
		if !labelled {
			topology.bySlot[node.slot] = NoDomain
			continue
		}
		if _, seen := domains[value]; !seen {
			domains[value] = Domain(len(domains))
		}
		topology.bySlot[node.slot] = domains[value]
	}
	topology.domains = len(domains)
	m.topologies[key] = topology
	return topology
}

func (m *labelCache) bestPreference(template *Template, nodes []*Node) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	best, known := m.bestPreferences[template]
	if !known {
		for _, node := range nodes {
			best = max(best, template.Preference(node))
		}
		m.bestPreferences[template] = best
	}
	return best
}

// forget keeps the cache from holding on to a template that no pod has any more.
func (m *labelCache) forget(template *Template) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.bestPreferences, template)
}
