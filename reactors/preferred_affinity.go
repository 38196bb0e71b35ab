package reactors

import (
	"fmt"
	"iter"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// preferredAffinity moves a pod to a node that its preferred node affinity
// weighs higher than its own.
type preferredAffinity struct{ *nodeAffinity }

func (preferredAffinity) Lane() rule.Lane { return rule.Routine }

func (preferredAffinity) Concerns(view *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	nodeOrPod(change, cluster.NodeLabelsChanged, concerned)
	rival := view.Node(change.Node)
	if rival == nil || !change.Is(cluster.NodeAdded|cluster.NodeLabelsChanged) {
		return
	}
	for cohort := range view.Cohorts() {
		weight := cohort.Preference(rival)
		if weight == 0 {
			continue
		}
		for _, pod := range cohort.Pods {
			if node := view.Node(pod.Node); node != nil && !pod.Assumed && pod.Preference(node) < weight {
				concerned(rule.Subject{Node: node.Name, Pod: pod.Key})
			}
		}
	}
}

func (r preferredAffinity) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return judgeEach(candidates(view, subject, &r.Selection, nil), func(pod *cluster.Pod) *rule.Proposal {
		if pod.Finished() || !pod.HasPreferences() {
			return nil
		}
		node := view.Node(pod.Node)
		weight := pod.Preference(node)
		best := view.BestPreference(pod.Template)
		if weight >= best {
			return nil
		}
		better := func(other *cluster.Node) bool { return pod.Preference(other) > weight }
		settles := func(other *cluster.Node) time.Time {
			return other.LabelsSince(pod.NodeLabelKeys).Add(r.SettleTime.Duration)
		}
		proposal := &rule.Proposal{
			Pod:      pod,
			Cause:    fmt.Sprintf("the pod's preferred node affinity gives node %s a weight of %d, and another node %d", node.Name, weight, best),
			Wait:     settled(view, node.LabelsSince(pod.NodeLabelKeys), r.SettleTime.Duration),
			LapsesOn: cluster.NodeScopeChanged,
			Optional: true, Mends: true,
			Helps: func(other *cluster.Node) bool {
				return view.InScope(other) && better(other) && !settles(other).After(view.Now)
			},
			Futile: func(other *cluster.Node) bool { return !better(other) },
		}
		if r.SettleTime.Duration > 0 {
			// A better node counts only once its labels have lasted.
			for _, other := range view.Nodes() {
				if at := settles(other); better(other) && at.After(view.Now) {
					proposal.Expires = cluster.Earliest(proposal.Expires, at)
				}
			}
		}
		return proposal
	})
}
