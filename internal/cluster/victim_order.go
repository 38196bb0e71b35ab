package cluster

import (
	"cmp"
	"math"
)

// VictimOrder decides which of several pods is evicted first.
type VictimOrder uint8

const (
	// CommunityOrder sorts by priority and then by QoS class, as the community descheduler does.
	CommunityOrder VictimOrder = iota
	// KoordinatorOrder adds Koordinator's own classes, and the deletion cost.
	KoordinatorOrder
)

// Rank orders pods for eviction, lowest first.
type Rank [7]int32

// Compare is negative if r goes before other.
func (r Rank) Compare(other Rank) int {
	// slices.Compare would make both ranks escape to the heap.
	for i := range r {
		if r[i] != other[i] {
			return cmp.Compare(r[i], other[i])
		}
	}
	return 0
}

// Rank returns the pod's place in an order.
func (o VictimOrder) Rank(p *Pod) Rank {
	var class, koordinatorQoS, prefersToStay, deletionCost int32
	priority := int32(math.MinInt32)
	if p.HasPriority {
		priority = p.Priority
	}
	if p.Annotations.PreferNoEviction {
		prefersToStay = 1
	}
	if o == KoordinatorOrder {
		koordinatorQoS = koordinatorQoSOf(p)
		class = koordinatorClass(p, koordinatorQoS)
		deletionCost = p.Annotations.DeletionCost
	}
	return Rank{class, priority, int32(p.QoS), koordinatorQoS, prefersToStay, deletionCost, p.Annotations.EvictionCost}
}

var (
	koordinatorQoSClasses = map[string]int32{"BE": 1, "LS": 2, "LSR": 3, "LSE": 4, "SYSTEM": 4}
	koordinatorClasses    = map[string]int32{"koord-free": 1, "koord-batch": 2, "koord-mid": 3, "koord-prod": 4}
	// classByThousands has the class of each band of a thousand priorities.
	classByThousands = map[int32]string{3: "koord-free", 5: "koord-batch", 7: "koord-mid", 9: "koord-prod"}
)

// Production reports whether the pod is of Koordinator's class koord-prod.
func (p *Pod) Production() bool {
	return koordinatorClass(p, koordinatorQoSOf(p)) == koordinatorClasses["koord-prod"]
}

// koordinatorQoSOf returns the rank of the pod's Koordinator QoS class. A pod without that label gets
// the class that corresponds to its Kubernetes QoS class.
func koordinatorQoSOf(p *Pod) int32 {
	return cmp.Or(koordinatorQoSClasses[p.Labels.Get("koordinator.sh/qosClass")], int32(p.QoS)+1)
}

// koordinatorClass returns the rank of the pod's Koordinator priority class. The pod's label decides
// it, or else its priority, or else its QoS class.
func koordinatorClass(p *Pod, qos int32) int32 {
	byLabel := p.Labels.Get("koordinator.sh/priority-class")
	byPriority := classByThousands[p.Priority/1000]
	byQoS := "koord-prod"
	if qos == koordinatorQoSClasses["BE"] {
		byQoS = "koord-batch"
	}
	return cmp.Or(koordinatorClasses[byLabel], koordinatorClasses[byPriority], koordinatorClasses[byQoS])
}
