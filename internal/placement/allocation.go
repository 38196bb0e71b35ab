package placement

import (
	"math"
	"slices"

	v1 "k8s.io/api/core/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Allocation is how NodeResourcesFit ranks nodes by how full they are.
type Allocation struct {
	Strategy  Strategy
	Resources []WeightedResource
	// Shape is the curve of RequestedToCapacityRatio, by rising utilization.
	Shape []ShapePoint
}

// Strategy is a scoring strategy of NodeResourcesFit.
type Strategy string

const (
	LeastAllocated           Strategy = "LeastAllocated"
	MostAllocated            Strategy = "MostAllocated"
	RequestedToCapacityRatio Strategy = "RequestedToCapacityRatio"
)

// WeightedResource is a resource and its say in the score.
type WeightedResource struct {
	Name   v1.ResourceName
	Weight int64
}

// ShapePoint gives a score from 0 to 10 to a utilization in percent.
type ShapePoint struct{ Utilization, Score int64 }

// unscored reports whether a resource is an extended one that the pod does not
// ask for. Such a resource neither draws nor repels it.
func (q *Query) unscored(name v1.ResourceName) bool {
	return name != v1.ResourceCPU && name != v1.ResourceMemory && name != v1.ResourceEphemeralStorage && q.pod.Requests.Of(name) == 0
}

func (q *Query) scoreAllocation(nodes []*cluster.Node, scores []int64) {
	a := &q.profile.Allocation
	resources := slices.DeleteFunc(slices.Clone(a.Resources), func(r WeightedResource) bool { return q.unscored(r.Name) })
	for i, node := range nodes {
		used, _ := q.load(node)
		var sum, weights int64
		for _, r := range resources {
			capacity := node.Allocatable.Of(r.Name)
			if capacity == 0 {
				continue
			}
			score := a.score(min(q.schedulers.weightOf(used, r.Name)+q.pod.FitWeight.Of(r.Name), capacity), capacity)
			if score > 0 || a.Strategy != RequestedToCapacityRatio {
				sum, weights = sum+score*r.Weight, weights+r.Weight
			}
		}
		switch {
		case weights == 0:
		case a.Strategy == RequestedToCapacityRatio:
			scores[i] = int64(math.Round(float64(sum) / float64(weights)))
		default:
			scores[i] = sum / weights
		}
	}
}

func (a *Allocation) score(requested, capacity int64) int64 {
	switch a.Strategy {
	case MostAllocated:
		return requested * maxScore / capacity
	case RequestedToCapacityRatio:
		return a.interpolate(requested * 100 / capacity)
	default:
		return (capacity - requested) * maxScore / capacity
	}
}

func (a *Allocation) interpolate(utilization int64) int64 {
	const scale = maxScore / 10
	i := slices.IndexFunc(a.Shape, func(point ShapePoint) bool { return point.Utilization >= utilization })
	switch i {
	case -1:
		return scale * a.Shape[len(a.Shape)-1].Score
	case 0:
		return scale * a.Shape[0].Score
	}
	from, to := a.Shape[i-1], a.Shape[i]
	return scale*from.Score + scale*(to.Score-from.Score)*(utilization-from.Utilization)/(to.Utilization-from.Utilization)
}

func (q *Query) scoreBalance(nodes []*cluster.Node, scores []int64) {
	resources := slices.DeleteFunc(slices.Clone(q.profile.Balanced), q.unscored)
	requestsAny := slices.ContainsFunc(resources, func(name v1.ResourceName) bool { return q.pod.Requests.Of(name) > 0 })
	if !requestsAny && !q.schedulers.olderThan(balanceNeedsRequestsSince) {
		return
	}
	shares := make([]float64, 0, len(resources))
	balance := func(node *cluster.Node, added *cluster.Resources) int64 {
		used, _ := q.load(node)
		shares = shares[:0]
		for _, name := range resources {
			if capacity := node.Allocatable.Of(name); capacity > 0 {
				shares = append(shares, min(float64(used.Requests.Of(name)+added.Of(name))/float64(capacity), 1))
			}
		}
		return int64((1 - deviation(shares)) * maxScore)
	}
	for i, node := range nodes {
		scores[i] = balance(node, &q.pod.Requests)
		if q.schedulers.Minor >= balanceByChangeSince {
			scores[i] = maxScore/2 + (maxScore/2+scores[i]-balance(node, &cluster.Resources{}))/2
		}
	}
}

// deviation is the population standard deviation.
func deviation(values []float64) float64 {
	switch len(values) {
	case 0, 1:
		return 0
	case 2: // the scheduler's shortcut, which rounds differently
		return math.Abs(values[0]-values[1]) / 2
	}
	var total, squares float64
	for _, value := range values {
		total += value
	}
	mean := total / float64(len(values))
	for _, value := range values {
		squares += (value - mean) * (value - mean)
	}
	return math.Sqrt(squares / float64(len(values)))
}

// Fills returns how far, in percent, the pod's scheduler fills a node by choice. It
// reports false for one that spreads.
func (s Schedulers) Fills(pod *cluster.Pod) (percent int64, packs bool) {
	switch a := &s.profileOf(pod).Allocation; a.Strategy {
	case MostAllocated:
		return 100, true
	case RequestedToCapacityRatio:
		top := a.Shape[0]
		for _, point := range a.Shape {
			if point.Score >= top.Score {
				top = point
			}
		}
		return top.Utilization, top.Utilization > 0
	default:
		return 0, false
	}
}
