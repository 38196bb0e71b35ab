package reactors

import (
	"fmt"
	"iter"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// stuckBudgets replaces the pods whose lasting ill health keeps a PDB from allowing
// any disruption.
type stuckBudgets struct {
	policy.Selection
	UnhealthyFor metav1.Duration `json:"unhealthyFor"`
}

func defaultStuckBudgets() *stuckBudgets {
	return &stuckBudgets{UnhealthyFor: metav1.Duration{Duration: 5 * time.Minute}}
}

func (r *stuckBudgets) Complete(path *field.Path) field.ErrorList {
	return append(r.Selection.Complete(path), policy.NotNegative(r.UnhealthyFor, path.Child("unhealthyFor"))...)
}

func (r *stuckBudgets) Concerns(view *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	nodeOrPod(change, 0, concerned)
	if !change.Is(cluster.BudgetChanged) {
		return
	}
	if budget := view.Budget(change.ID); budget != nil && budget.Starved {
		for pod := range view.Guarded(budget) {
			if !pod.Ready && !pod.Assumed {
				concerned(rule.Subject{Node: pod.Node, Pod: pod.Key})
			}
		}
	}
}

func (r *stuckBudgets) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return judgeEach(candidates(view, subject, &r.Selection, nil), func(pod *cluster.Pod) *rule.Proposal {
		if pod.Ready || pod.Finished() {
			return nil
		}
		budgets := view.Budgets(pod)
		i := slices.IndexFunc(budgets, func(budget *cluster.Budget) bool { return budget.Starved })
		if due := pod.UnreadySince().Add(r.UnhealthyFor.Duration); i < 0 || due.After(view.Now) {
			return askAgain(pod, i >= 0, due)
		}
		return &rule.Proposal{
			Pod:      pod,
			Cause:    fmt.Sprintf("the pod has not been Ready for %v, so PodDisruptionBudget %s allows no disruption", r.UnhealthyFor.Duration, budgets[i].Key),
			Advice:   "Mend or delete the pod, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow",
			LapsesOn: cluster.BudgetChanged, InPlace: true, EvictionOnly: true,
		}
	})
}
