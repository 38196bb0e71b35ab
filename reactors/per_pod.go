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
func nodeOrPod(change cluster.Change, kinds cluster.ChangeKind) (rule.Subject, bool) {
	if change.Node == "" || !change.Is(kinds|cluster.NodeScopeChanged|cluster.PodAdded|cluster.PodChanged) {
		return rule.Subject{}, false
	}
	if change.Is(cluster.AnyPodChange) {
		return rule.Subject{Node: change.Node, Pod: change.ID}, true
	}
	return rule.Subject{Node: change.Node}, true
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
	slices.SortFunc(pods, func(a, b *cluster.Pod) int {
		first := cmp.Compare(a.VictimRank(), b.VictimRank())
		if first == 0 && order != nil {
			first = order(a, b)
		}
		return cmp.Or(first, cmp.Compare(a.Key, b.Key))
	})
	return pods
}

// judgeEach proposes a move for each pod that judge finds one for.
func judgeEach(pods []*cluster.Pod, judge func(*cluster.Pod) (rule.Proposal, bool)) iter.Seq[rule.Proposal] {
	return func(yield func(rule.Proposal) bool) {
		for _, pod := range pods {
			if proposal, violates := judge(pod); violates && !yield(proposal) {
				return
			}
		}
	}
}

// settling holds a move until its cause has lasted for settleTime.
func settling(view *rule.View, since time.Time, settleTime time.Duration) *rule.Block {
	settled := since.Add(settleTime)
	if settleTime == 0 || !settled.After(view.Now) {
		return nil
	}
	return rule.Blocked(rule.Settling, "the change has not lasted %v yet", settleTime).UntilTime(settled)
}
