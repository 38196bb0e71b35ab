package reactors

import (
	"iter"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// revisitNodes answers rule.Everything by handing the work on, a node at a time.
func revisitNodes(view *rule.View, wanted func(*cluster.Node) bool) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		for _, node := range view.Nodes() {
			if wanted(node) && !yield(&rule.Proposal{Revisit: &rule.Revisit{Subject: rule.Subject{Node: node.Name}}}) {
				return
			}
		}
	}
}

// byWorkload is React for a rule that judges whole workloads. A node stands for the
// workloads of the pods on it that are suspect. mayHave rules most nodes out at a glance.
func byWorkload(
	view *rule.View, subject rule.Subject, mayHave func(*cluster.Node) bool, suspect func(*cluster.Node, *cluster.Pod) bool,
	react func([]*cluster.Pod) iter.Seq[*rule.Proposal],
) iter.Seq[*rule.Proposal] {
	switch node := view.Node(subject.Node); {
	case subject == rule.Everything:
		return revisitNodes(view, func(node *cluster.Node) bool { return mayHave(node) && view.InScope(node) })
	case view.InScope(node):
		return judgeEach(node.Pods, func(pod *cluster.Pod) *rule.Proposal {
			if pod.Workload == nil || !pod.Live() || !suspect(node, pod) {
				return nil
			}
			return &rule.Proposal{Revisit: &rule.Revisit{Subject: rule.Subject{Group: pod.Workload.ID}, Merged: true}}
		})
	}
	return react(slices.DeleteFunc(view.PodsOf(subject.Group), func(pod *cluster.Pod) bool { return !pod.Live() || !view.InScope(view.Node(pod.Node)) }))
}

// workloadWide are the reasons that hold every pod of a workload alike, so that there
// is no use in proposing the next.
var workloadWide = []rule.Reason{
	rule.Paced, rule.Stuck, rule.Rollout, rule.BackOff, rule.RateLimited, rule.OutsideWindow, rule.SlowStart, rule.ReplacementsStuck,
}

// bestFirst proposes, over and over, the best victim that has not been tried. rank
// returns them in order, and is asked again after each move.
func bestFirst(rank func() ([]*cluster.Pod, func(*cluster.Pod) *rule.Proposal)) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		tried := map[*cluster.Pod]bool{}
		for moved := true; moved; {
			moved = false
			victims, propose := rank()
			for _, pod := range victims {
				if tried[pod] {
					continue
				}
				tried[pod] = true
				proposal := propose(pod)
				if !yield(proposal) || proposal.Blocked != nil && slices.Contains(workloadWide, proposal.Blocked.Reason) {
					return
				}
				if moved = pod.Leaving(); moved {
					break
				}
			}
		}
	}
}
