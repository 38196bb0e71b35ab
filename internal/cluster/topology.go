package cluster

// Domain numbers the values of a topology key, from 0.
type Domain int32

// NoDomain is the Domain of a node that lacks the key.
const NoDomain Domain = -1

// Topology sorts the nodes by one label, so that a pass over thousands of them
// compares numbers and looks up no label. It is good until nodes come, go or are
// relabelled.
type Topology struct {
	Key     string
	domains int
	byNode  []Domain
}

// Of returns a node's domain.
func (t *Topology) Of(node *Node) Domain { return t.byNode[node.position] }

// DomainsOf counts the domains of some nodes. Those that lack the key make one.
func (t *Topology) DomainsOf(nodes []*Node) int {
	seen, count := make([]bool, t.domains+1), 0
	for _, node := range nodes {
		if i := t.Of(node) - NoDomain; !seen[i] {
			seen[i] = true
			count++
		}
	}
	return count
}

// derived is what is worked out from the nodes' labels on first use, and dropped
// when those change.
type derived struct {
	topologies      map[string]*Topology
	bestPreferences map[*Template]int64
}

func newDerived() derived {
	return derived{topologies: map[string]*Topology{}, bestPreferences: map[*Template]int64{}}
}

// Topology returns the nodes' domains for a key.
func (s *State) Topology(key string) *Topology {
	if t := s.derived.topologies[key]; t != nil {
		return t
	}
	t := &Topology{Key: key, byNode: make([]Domain, len(s.nodeList))}
	domains := map[string]Domain{}
	for i, node := range s.nodeList {
		node.position = i
		value, ok := node.Labels[key]
		if !ok {
			t.byNode[i] = NoDomain
			continue
		}
		if _, seen := domains[value]; !seen {
			domains[value] = Domain(len(domains))
		}
		t.byNode[i] = domains[value]
	}
	t.domains = len(domains)
	s.derived.topologies[key] = t
	return t
}

// Current reports whether a Topology is still good.
func (s *State) Current(t *Topology) bool { return s.derived.topologies[t.Key] == t }
