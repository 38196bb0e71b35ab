package placement

import (
	"maps"
	"slices"

	v1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Skew is how the pods of one topology spread constraint are distributed now, counted as the scheduler
// counts them. It is valid until the store changes.
type Skew struct {
	// Moves is the fewest moves that would bring the skew within maxSkew.
	Moves int64

	*spread
	// sameAction has all of the pod's constraints with the same whenUnsatisfiable, this one included.
	sameAction []*spread
	histogram  domainHistogram
	// belowMinDomains is true while there are fewer domains than minDomains. Skew is then measured from zero.
	belowMinDomains bool
	// globalMinimum is the count that skew is measured from.
	globalMinimum int64
	// gains caches the results of gainBetween.
	gains map[countPair]int64
}

// domainHistogram maps a number of pods to the number of domains that have so many.
type domainHistogram map[int64]int64

func (h domainHistogram) lowestCount() int64 { return slices.Min(slices.Collect(maps.Keys(h))) }

// countPair has the numbers of pods in the domain that a pod leaves and in the domain that it joins.
type countPair struct{ from, to int64 }

// Skews returns a Skew for each of the pod's own constraints that has one of the given values of
// whenUnsatisfiable, and that counts the pod itself.
func (s Schedulers) Skews(reader *cluster.Reader, pod *cluster.Pod, actions []v1.UnsatisfiableConstraintAction) []*Skew {
	return skewsOf(s, reader, pod, actions, func(sp *spread) bool { return sp.selects(pod.SharedMeta) })
}

func skewsOf(
	schedulers Schedulers, reader *cluster.Reader, pod *cluster.Pod, actions []v1.UnsatisfiableConstraintAction, wanted func(*spread) bool,
) []*Skew {
	if len(pod.Spreads) == 0 {
		return nil
	}
	// A query leaves its victim out of the counts. This pod has to be counted, so the query is for a lookalike.
	lookalike := &cluster.Pod{SharedMeta: pod.SharedMeta, Template: pod.Template, RareFields: &cluster.RareFields{}}
	q := newQuery(newScenario(schedulers, reader, lookalike, victimTerminating), nodeFilters)
	var skews []*Skew
	for _, action := range actions {
		spreads := spreadsOf(&q.scenario, action)
		for _, sp := range spreads {
			if wanted(sp) && !sp.selector.Empty() {
				skews = append(skews, newSkew(q, sp, spreads))
			}
		}
	}
	return skews
}

func newSkew(q *Query, sp *spread, sameAction []*spread) *Skew {
	k := &Skew{
		spread:     sp,
		sameAction: sameAction,
		histogram:  domainHistogram{},
		gains:      map[countPair]int64{},
	}
	var total int64
	sp.countPods(&q.scenario, func(node *cluster.Node, pods int64) {
		if k.eligible(node) {
			sp.add(node, pods)
			total += pods
		}
	})
	for _, count := range sp.counts {
		k.histogram[count]++
	}

	minDomains := int(ptr.Deref(sp.MinDomains, 1))
	// Once the pods could each have an empty domain with some to spare, more of those change no answer.
	empty, reachable := k.countEmptyDomains(q, max(int(total)+2, minDomains))
	if reachable > 0 {
		k.histogram[0] = int64(reachable)
	}

	k.belowMinDomains = len(sp.counts)+empty < minDomains
	if !k.belowMinDomains && len(k.histogram) > 0 {
		k.globalMinimum = k.histogram.lowestCount()
	}
	k.Moves = k.movesNeeded(k.histogram)
	return k
}

// countEmptyDomains counts the eligible domains that have no pod, and those of them that a pod could get to. Only
// the latter count for the skew. It stops once there are enough of those, and so seldom reads many nodes.
func (k *Skew) countEmptyDomains(q *Query, enough int) (empty, reachable int) {
	enough = min(enough, k.Domains()-len(k.counts))
	isReachable := map[cluster.Domain]bool{}
	for _, node := range q.reader.Nodes() {
		if reachable >= enough {
			break
		}
		if k.at(node) > 0 || isReachable[k.Of(node)] || !k.eligible(node) {
			continue
		}
		fits := node.Ready && q.FitIgnoringPods(node).Fits()
		isReachable[k.Of(node)] = fits
		if fits {
			reachable++
		}
	}
	return len(isReachable), reachable
}

// eligible reports whether the pods on a node count. It overlooks steering taints, because a node would
// otherwise drop out of the count while Reflex is emptying it.
func (k *Skew) eligible(node *cluster.Node) bool {
	excludesPod := func(taint cluster.Taint) bool {
		return taint.Effect != v1.TaintEffectPreferNoSchedule &&
			cluster.RoleOf(&taint.Taint) == 0 &&
			!k.pod.Tolerates(&taint.Taint)
	}
	return hasAllTopologyKeys(node, k.sameAction) &&
		(!k.honorsAffinity() || Selects(k.pod, node)) &&
		(!k.honorsTaints() || !slices.ContainsFunc(node.Taints, excludesPod))
}

// Hard reports whether the constraint is DoNotSchedule.
func (k *Skew) Hard() bool { return k.WhenUnsatisfiable == v1.DoNotSchedule }

// Pods returns the number of pods that the constraint counts in a node's domain.
func (k *Skew) Pods(node *cluster.Node) int64 { return k.at(node) }

// Gain returns by how much Moves would fall if a pod went from one node to another. A move to a node whose
// pods do not count is a loss.
func (k *Skew) Gain(from, to *cluster.Node) int64 {
	switch {
	case !k.eligible(from) || k.at(from) == 0:
		return 0
	case !k.eligible(to):
		return -1
	case k.Of(from) == k.Of(to):
		return 0
	}
	return k.gainBetween(k.at(from), k.at(to))
}

// Crowded reports whether moving a pod from the node to the emptiest domain would reduce Moves.
func (k *Skew) Crowded(from *cluster.Node) bool {
	if k.Moves == 0 || !k.eligible(from) {
		return false
	}
	lowest := k.histogram.lowestCount()
	return k.at(from) > lowest && k.gainBetween(k.at(from), lowest) > 0
}

// worsenedBy reports whether a pod's move leaves the constraint further from being met, or takes the pod to
// a fuller domain that is then beyond maxSkew.
func (k *Skew) worsenedBy(pod *cluster.Pod, from, to *cluster.Node) bool {
	if !k.eligible(to) {
		return k.eligible(from)
	}
	var sourceCount int64
	if k.eligible(from) {
		if k.Of(from) == k.Of(to) {
			return false
		}
		sourceCount = k.at(from)
	}
	destinationCount := k.at(to)
	minimum := k.globalMinimum
	if k.selects(pod.SharedMeta) {
		if k.Gain(from, to) < 0 {
			return true
		}
		destinationCount++
		if sourceCount > 0 {
			minimum = min(minimum, sourceCount-1)
		}
	}
	return destinationCount > sourceCount && destinationCount-minimum > int64(k.MaxSkew)
}

// gainBetween returns by how much Moves would fall if a pod went from a domain with one count to a domain with another.
func (k *Skew) gainBetween(from, to int64) int64 {
	pair := countPair{from: from, to: to}
	if gain, known := k.gains[pair]; known {
		return gain
	}
	after := maps.Clone(k.histogram)
	after[from]--
	after[from-1]++
	after[to] = max(after[to]-1, 0)
	after[to+1]++
	gain := k.Moves - k.movesNeeded(after)
	k.gains[pair] = gain
	return gain
}

// movesNeeded returns the fewest moves after which every domain's count lies in one band, from some floor
// to floor+maxSkew. It tries each possible floor. One move can both take a pod from a domain above the band
// and bring it to a domain below the band, so a band needs the larger of its surplus and its deficit.
func (k *Skew) movesNeeded(histogram domainHistogram) int64 {
	var pods, domains int64
	for count, n := range histogram {
		pods += count * n
		domains += n
	}
	if domains == 0 {
		return 0
	}
	maxSkew := int64(k.MaxSkew)
	var lowestFloor, highestFloor int64
	if !k.belowMinDomains {
		// The band has to contain the average count.
		averageRoundedUp := (pods + domains - 1) / domains
		lowestFloor = max(averageRoundedUp-maxSkew, 0)
		highestFloor = pods / domains
	}
	fewest := pods
	for floor := lowestFloor; floor <= highestFloor; floor++ {
		var surplus, deficit int64
		for count, n := range histogram {
			surplus += n * max(count-floor-maxSkew, 0)
			deficit += n * max(floor-count, 0)
		}
		fewest = min(fewest, max(surplus, deficit))
	}
	return fewest
}
