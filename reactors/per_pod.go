package reactors

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// nodeOrPod is Concerns for a rule that judges each pod by itself and its node.
// Beyond the given kinds, every such rule cares about its scope and about pods
// that arrive or change.
func nodeOrPod(change cluster.Change, kinds cluster.ChangeKind, concerned func(rule.Subject)) {
	switch {
	case change.Node == "" || !change.Is(kinds|cluster.NodeScopeChanged|cluster.PodAdded|cluster.PodChanged):
	case change.Is(cluster.AnyPodChange):
		concerned(rule.Subject{Node: change.Node, Pod: change.ID})
	default:
		concerned(rule.Subject{Node: change.Node})
	}
}

// candidates returns the subject's pods that a rule may consider, first victim
// first. order, which may be nil, is the rule's own among equals.
func candidates(view *rule.View, subject rule.Subject, selection *policy.Selection, order func(a, b *cluster.Pod) int) []*cluster.Pod {
	node := view.Node(subject.Node)
	if !view.InScope(node) {
		return nil
	}
	var pods []*cluster.Pod
	for _, pod := range node.Pods {
		if (subject.Pod == "" || subject.Pod == pod.Key) && !pod.Assumed && !pod.Leaving() && selection.Selects(pod.Namespace, pod.Labels) {
			pods = append(pods, pod)
		}
	}
	sortVictims(view, pods, order)
	return pods
}

func sortVictims(view *rule.View, pods []*cluster.Pod, order func(a, b *cluster.Pod) int) {
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		first := view.Order.Rank(a).Compare(view.Order.Rank(b))
		if first == 0 && order != nil {
			first = order(a, b)
		}
		if first == 0 && view.Order == cluster.KoordinatorOrder {
			first = b.Created().Compare(a.Created())
		}
		return cmp.Or(first, cmp.Compare(a.Key, b.Key))
	})
}

// judgeEach proposes a move for each pod that judge finds one for.
func judgeEach(pods []*cluster.Pod, judge func(*cluster.Pod) *rule.Proposal) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		for _, pod := range pods {
			if proposal := judge(pod); proposal != nil && !yield(proposal) {
				return
			}
		}
	}
}

// nodeLag is how far the watch on nodes may trail the watch on pods.
const nodeLag = 2 * time.Second

// settling holds a move until the state of the pod's node, which dates from
// since, has lasted for settleTime and can be believed.
func settling(view *rule.View, pod *cluster.Pod, since time.Time, settleTime time.Duration) *rule.Block {
	if block := settled(view, since, settleTime); block != nil {
		return block
	}
	if bound, later := pod.BoundAfter(since); later && bound.Add(nodeLag).After(view.Now) {
		return rule.Blocked(rule.Syncing, "it was only just scheduled, so its node may have changed since").UntilTime(bound.Add(nodeLag))
	}
	return nil
}

func settled(view *rule.View, since time.Time, settleTime time.Duration) *rule.Block {
	if until := since.Add(settleTime); settleTime > 0 && until.After(view.Now) {
		return rule.Blocked(rule.Settling, "the change has not lasted %v yet", settleTime).UntilTime(until)
	}
	return nil
}
