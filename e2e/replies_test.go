package e2e

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"testing"

	"github.com/prometheus/common/model"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// blindToBudgets is an account that learns of a PDB only from the API server's replies.
func (s *scene) blindToBudgets() rig.Account {
	s.Helper()
	return s.account(slices.DeleteFunc(s.reflexRules(), func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.Resources, "poddisruptionbudgets")
	})...)
}

func TestUnseenBudgetIsRetriedUntilItOpens(t *testing.T) {
	s := newScene(t, "a", "b", "spare")
	guarded := s.pod("guarded", "a")
	s.pod("control", "b")
	s.addBudget("guarded", "guarded", 1)
	s.runAs(s.blindToBudgets(), policyOf(taints))

	s.retire("a")
	s.awaitReply(guarded, http.StatusTooManyRequests)
	s.retire("b")
	s.awaitMoved("control", "a", "b")

	s.setMinAvailable("guarded", 0)
	s.awaitReply(guarded, http.StatusCreated)
}

func TestPodUnderTwoUnseenBudgetsHoldsUpNoOther(t *testing.T) {
	s := newScene(t, "a", "b", "spare")
	doubled := s.pod("doubled", "a")
	s.pod("control", "b")
	s.addBudget("one", "doubled", 0)
	s.addBudget("two", "doubled", 0)
	r := s.runAs(s.blindToBudgets(), policyOf(taints))

	s.retire("a")
	s.awaitReply(doubled, http.StatusInternalServerError)
	s.retire("b")

	s.awaitMoved("control", "a", "b")
	r.awaitMetric("reflex_parked_moves", nil, 1)
}

func TestPodUnderTwoBudgetsGoesWhenOneIsDeleted(t *testing.T) {
	s := newScene(t, "a", "b")
	doubled := s.pod("doubled", "a")
	s.addBudget("one", "doubled", 0)
	s.addBudget("two", "doubled", 0)
	r := s.run(policyOf(taints))

	s.retire("a")
	r.awaitParked("DisruptionBudget", 1)
	s.wantEvicted()

	s.must(cluster.Client.PolicyV1().PodDisruptionBudgets(s.namespace).Delete(t.Context(), "two", metav1.DeleteOptions{}))
	s.awaitReply(doubled, http.StatusCreated)
}

const denyEviction = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: $NAMESPACE}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods/eviction]}
  validations:
  - expression: "request.namespace != '$NAMESPACE' || !request.name.startsWith('denied-')"
    reason: Forbidden
    message: this pod must stay
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: $NAMESPACE}
spec: {policyName: $NAMESPACE, validationActions: [Deny]}
`

func TestDeniedEvictionHoldsUpNoOther(t *testing.T) {
	s := newScene(t, "a", "b")
	denied := s.pod("denied", "a")
	others := s.pods(3, "other", "a")
	s.apply(denyEviction)
	s.until("the admission policy to apply", func(ctx context.Context) error {
		err := cluster.Client.CoreV1().Pods(s.namespace).EvictV1(ctx, &policyv1.Eviction{
			ObjectMeta:    metav1.ObjectMeta{Name: denied},
			DeleteOptions: &metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}},
		})
		if apierrors.IsForbidden(err) {
			return nil
		}
		return errors.Join(errors.New("a dry run is not forbidden"), err)
	})
	r := s.run(policyOf(taints))

	s.retire("a")

	s.awaitReply(denied, http.StatusForbidden)
	for _, pod := range others {
		s.awaitReply(pod, http.StatusCreated)
	}
	r.awaitParked("Refused", 1)
	if r.metric("descheduler_pods_evicted_total", model.LabelSet{"result": "error"}) == 0 {
		t.Error("the denial was not counted as an error")
	}
}
