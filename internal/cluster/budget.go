package cluster

import (
	"iter"
	"maps"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
)

// Budget is the record of a PodDisruptionBudget. Each version of the PDB is a
// new *Budget.
type Budget struct {
	Key       string
	Namespace string
	// Stale is set while the status lags the spec. The API server then refuses
	// whatever needs budget.
	Stale bool
	// UnreadyGoFree says that a pod that is not Ready needs no budget.
	UnreadyGoFree bool
	// Starved says that it allows no disruption, and would if its pods were healthy.
	Starved bool
	// Allowed is status.disruptionsAllowed.
	Allowed int

	selector  labels.Selector
	disrupted []string
}

// NewBudget trims a PDB to its record.
func NewBudget(pdb *policyv1.PodDisruptionBudget) *Budget {
	status := &pdb.Status
	return &Budget{
		Key:       Key(pdb.Namespace, pdb.Name),
		Namespace: pdb.Namespace,
		Stale:     status.ObservedGeneration < pdb.Generation,
		UnreadyGoFree: ptr.Deref(pdb.Spec.UnhealthyPodEvictionPolicy, "") == policyv1.AlwaysAllow ||
			status.DesiredHealthy > 0 && status.CurrentHealthy >= status.DesiredHealthy,
		Starved:   status.ObservedGeneration >= pdb.Generation && status.DisruptionsAllowed <= 0 && status.ExpectedPods > status.DesiredHealthy,
		selector:  ParseSelector(pdb.Spec.Selector),
		Allowed:   int(status.DisruptionsAllowed),
		disrupted: slices.Collect(maps.Keys(status.DisruptedPods)),
	}
}

// Budgets returns the PDBs that select the pod.
func (s *State) Budgets(pod *Pod) []*Budget {
	var selecting []*Budget
	for _, budget := range s.budgets[pod.Namespace] {
		if budget.selector.Matches(pod.Labels) {
			selecting = append(selecting, budget)
		}
	}
	return selecting
}

// Budget returns the PDB with a key, or nil.
func (s *State) Budget(key string) *Budget {
	namespace, _, _ := strings.Cut(key, "/")
	if i := slices.IndexFunc(s.budgets[namespace], func(b *Budget) bool { return b.Key == key }); i >= 0 {
		return s.budgets[namespace][i]
	}
	return nil
}

// Guarded returns the placed pods that a PDB selects.
func (s *State) Guarded(budget *Budget) iter.Seq[*Pod] {
	return func(yield func(*Pod) bool) {
		for cohort := range s.Candidates(budget.selector) {
			if cohort.Namespace != budget.Namespace || !budget.selector.Matches(cohort.Labels) {
				continue
			}
			for _, pod := range cohort.Pods {
				if !yield(pod) {
					return
				}
			}
		}
	}
}

// Disrupts reports whether the PDB's status already counts the pod's eviction.
func (b *Budget) Disrupts(pod *Pod) bool { return slices.Contains(b.disrupted, pod.Name()) }

// SetBudget adds or updates a PDB.
func (s *State) SetBudget(budget *Budget) {
	budgets := s.budgets[budget.Namespace]
	i := slices.IndexFunc(budgets, func(b *Budget) bool { return b.Key == budget.Key })
	if i < 0 {
		s.budgets[budget.Namespace] = append(budgets, budget)
	} else {
		budgets[i] = budget
	}
	s.observer.BudgetUpdated(budget)
	s.emit(BudgetChanged, budget.Key)
	s.emit(NamespaceBudgetsChanged, budget.Namespace)
}

// DeleteBudget removes a PDB.
func (s *State) DeleteBudget(key string) {
	namespace, _, _ := strings.Cut(key, "/")
	s.budgets[namespace] = slices.DeleteFunc(s.budgets[namespace], func(b *Budget) bool { return b.Key == key })
	if len(s.budgets[namespace]) == 0 {
		delete(s.budgets, namespace)
	}
	s.emit(BudgetChanged, key)
	s.emit(NamespaceBudgetsChanged, namespace)
}
