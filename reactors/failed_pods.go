package reactors

import (
	"iter"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// failedPods clears away pods in the phase Failed.
type failedPods struct {
	policy.Selection
	MinSeconds    uint32   `json:"minPodLifetimeSeconds"`
	ExcludeOwners []string `json:"excludeOwnerKinds"`
	Reasons       []string `json:"reasons"`
	ExitCodes     []int32  `json:"exitCodes"`
	IncludeInit   bool     `json:"includingInitContainers"`
}

func defaultFailedPods() *failedPods { return &failedPods{MinSeconds: 3600} }

func (r *failedPods) Concerns(_ *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	nodeOrPod(change, 0, concerned)
}

func (r *failedPods) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return judgeEach(candidates(view, subject, &r.Selection, oldestFirst), func(pod *cluster.Pod) *rule.Proposal {
		matches := pod.Phase == cluster.Failed && !ownedByAny(pod, r.ExcludeOwners) && exitedWith(pod, r.ExitCodes, r.IncludeInit) &&
			(len(r.Reasons) == 0 || stoppedFor(pod, r.Reasons, r.IncludeInit))
		if due := pod.Created().Add(seconds(r.MinSeconds)); !matches || due.After(view.Now) {
			return askAgain(pod, matches, due)
		}
		return &rule.Proposal{Pod: pod, Cause: "the pod has failed", InPlace: true}
	})
}
