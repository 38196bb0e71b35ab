package reactors

import (
	"math/bits"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// patience is how many similar pods in a row may find no destination before a decision passes over the rest.
	patience = 8
	// enoughHeld is how many like replicas must be held before the rest are taken to be. One is too few, because
	// Reflex's own pod has a protection that its standby lacks.
	enoughHeld = 2
)

// attempts tries the moves of one decision of a balancer, which could do with any few of a great many pods. It
// learns from each block which other pods are not worth trying, since each try reads every node and parks a pod.
//
// The parked move stands for the pods that were passed over, and its hints wake the rule for them too. A change to
// one of those pods matches no hint, so the rule's KeysFor has to cover PodChanged.
//
// That similar pods fare alike is only a guess, so the pods that are passed over for it get their turn in a rule.Search.
type attempts struct {
	draft *rule.Draft
	// ended is set once the rest of the moves have to wait for the same thing as one that is parked.
	ended bool
	// rivalWaits counts the pods that have had to wait for another move's replacement since a pod last moved.
	rivalWaits    int
	heldWorkloads sets.Set[string]
	// heldReplicas counts the held pods by their rule.Distinction, which takes some work to find.
	heldReplicas map[replicas]map[rule.Distinction]int
	// misplaced are those that found no destination.
	misplaced sets.Set[twinsOnNode]
	// misses counts the pods that have found no destination since a similar one last moved.
	misses map[similarPods]int
	// gaveUp is set once some similar pods have used up the patience.
	gaveUp bool
	search rule.Search
	// searched counts the pods that the search has skipped or tried.
	searched int
}

// replicas are pods that the guard's protections and budgets tell apart only by their rule.Distinction.
type replicas struct {
	meta     *cluster.ReplicaMeta
	template *cluster.Template
	request  *cluster.AnnotatedRequest
	phase    cluster.Phase
	ready    bool
}

func replicasLike(pod *cluster.Pod) replicas {
	return replicas{meta: pod.ReplicaMeta, template: pod.Template, request: pod.Request, phase: pod.Phase, ready: pod.Ready}
}

// twinsOnNode are pods whose replacements would land alike. A pod with identity labels or a PVC has no twin.
type twinsOnNode struct {
	meta     *cluster.SharedMeta
	template *cluster.Template
	rare     *cluster.RareFields
	ready    bool
	node     string
}

func twinsOf(pod *cluster.Pod) twinsOnNode {
	return twinsOnNode{meta: pod.SharedMeta, template: pod.Template, rare: pod.RareFields, ready: pod.Ready, node: pod.Node}
}

// similarPods are pods, of any workload, that the scheduler tends to send to the same nodes.
type similarPods struct {
	scheduler string
	terms     *cluster.NodeTerms
	// cpu and memory are the magnitudes of the requests, in powers of two.
	cpu, memory int
	extended    bool
	// constrained is true for pods that have limits of their own, which say nothing about other pods. domain is
	// then where they are, as a pod may be free to leave one zone and not another.
	constrained bool
	domain      string
}

func newAttempts(view *rule.View) *attempts {
	return &attempts{
		draft:         rule.NewDraft(view),
		heldWorkloads: sets.New[string](),
		heldReplicas:  map[replicas]map[rule.Distinction]int{},
		misplaced:     sets.New[twinsOnNode](),
		misses:        map[similarPods]int{},
		search:        view.Search,
	}
}

// isWorthTrying reports whether the blocks so far leave hope for the pod.
func (a *attempts) isWorthTrying(pod *cluster.Pod) bool {
	return !a.ended &&
		(a.isSearching() || !a.hasGivenUpOn(pod)) &&
		!a.heldWorkloads.Has(pod.Subject().ID) &&
		!a.isLikeHeldReplicas(pod) &&
		!a.misplaced.Has(twinsOf(pod))
}

func (a *attempts) isLikeHeldReplicas(pod *cluster.Pod) bool {
	held := a.heldReplicas[replicasLike(pod)]
	return held != nil && held[a.distinctionOf(pod)] >= enoughHeld
}

func (a *attempts) countAsHeld(pod *cluster.Pod) {
	key := replicasLike(pod)
	if a.heldReplicas[key] == nil {
		a.heldReplicas[key] = map[rule.Distinction]int{}
	}
	a.heldReplicas[key][a.distinctionOf(pod)]++
}

func (a *attempts) distinctionOf(pod *cluster.Pod) rule.Distinction {
	view := a.draft.View
	return view.Guard.Distinction(view, pod)
}

func (a *attempts) hasGivenUpOn(pod *cluster.Pod) bool {
	return a.gaveUp && a.misses[a.similarTo(pod)] >= patience
}

func (a *attempts) isSearching() bool { return a.searched < a.search.Skip+a.search.Tries }

// try adds the move of a pod that isWorthTrying to the draft, and reports whether it may go.
func (a *attempts) try(pod *cluster.Pod, stepFor stepBuilder) (moved bool) {
	forSearch := a.hasGivenUpOn(pod)
	if forSearch && a.searched < a.search.Skip {
		a.searched++
		return false
	}
	block := a.draft.Try(stepFor(pod))
	a.learnFrom(block, pod)
	if forSearch && !a.ended {
		a.searched++
		if block != nil {
			a.draft.Withdraw()
		}
	}
	return block == nil
}

// actions returns what React should return.
func (a *attempts) actions() []rule.Action {
	leftPodsUntried := a.gaveUp
	if a.search.Tries > 0 {
		leftPodsUntried = a.ended || !a.isSearching()
	}
	if leftPodsUntried {
		a.draft.Add(rule.PassedOver{Searched: a.searched})
	}
	return a.draft.Actions()
}

// learnFrom takes a nil block for a pod that may move.
func (a *attempts) learnFrom(block *rule.Block, pod *cluster.Pod) {
	switch {
	case block == nil:
		delete(a.misses, a.similarTo(pod))
		a.rivalWaits = 0
	case block.Reason == rule.SlowStart || block.Limit == rule.InTotal:
		a.ended = true
	case block.AwaitsRival:
		// Earlier moves' replacements may take the best nodes. The rule is woken when one of those is bound.
		a.misplaced.Insert(twinsOf(pod))
		a.rivalWaits++
		a.ended = a.rivalWaits >= patience
	case block.Reason.Is(rule.WorkloadWide):
		a.heldWorkloads.Insert(pod.Subject().ID)
	case a.holdsReplicas(block, pod):
		a.countAsHeld(pod)
	case block.Reason.Is(rule.NoWayThere):
		a.misplaced.Insert(twinsOf(pod))
		similar := a.similarTo(pod)
		a.misses[similar]++
		a.gaveUp = a.gaveUp || a.misses[similar] >= patience
	}
}

// holdsReplicas is false for a block that comes from the pod's age, from a refusal of its eviction, or from its node.
func (a *attempts) holdsReplicas(block *rule.Block, pod *cluster.Pod) bool {
	return block.Reason.Is(rule.ReplicaWide) && block.Deadline.IsZero() && !a.draft.View.Node(pod.Node).Virtual
}

func (a *attempts) similarTo(pod *cluster.Pod) similarPods {
	similar := similarPods{
		scheduler:   pod.Scheduler,
		terms:       pod.NodeTerms,
		cpu:         bits.Len64(uint64(pod.Requests.CPU)),
		memory:      bits.Len64(uint64(pod.Requests.Memory)),
		extended:    len(pod.Requests.Extended) > 0,
		constrained: len(pod.Spreads)+len(pod.Terms)+len(pod.PVCs)+len(pod.HostPorts) > 0,
	}
	if similar.constrained {
		similar.domain = a.draft.View.Node(pod.Node).Labels[domainKeyOf(pod)]
	}
	return similar
}

// domainKeyOf returns the topology key that is likeliest to decide whether the pod may leave.
func domainKeyOf(pod *cluster.Pod) string {
	for i := range pod.Spreads {
		if key := pod.Spreads[i].TopologyKey; key != v1.LabelHostname {
			return key
		}
	}
	return v1.LabelTopologyZone
}
