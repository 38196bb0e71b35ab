package e2e

import (
	"context"
	"errors"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

func TestAPodStaysWhileAQuotaWouldRefuseItsReplacement(t *testing.T) {
	s := newScene(t, "a", "b")
	s.runController("resourcequota")
	pod := s.pod("web", "a")
	s.pod("bystander", "b")
	s.limitPods(1)
	r := s.run(policyOf(taints))

	s.retire("a")
	r.awaitHeld("NoReplacement", 0)
	r.awaitLog("ResourceQuota team")

	// The quota is then exactly full, and has room once the victim is gone.
	s.limitPods(2)
	s.awaitMoved("web", "a")
	s.wantEvicted(pod)
}

func TestAReplacementIsPlacedWithTheDefaultsOfANewerLimitRange(t *testing.T) {
	s := newScene(t, "a")
	s.addNode("small", rig.Size("1", "16Gi"))
	pod := s.pod("web", "a", like(build.Requests("")))
	s.apply(`
apiVersion: v1
kind: LimitRange
metadata: {name: defaults, namespace: $NAMESPACE}
spec: {limits: [{type: Container, defaultRequest: {cpu: 2}}]}
`)
	r := s.run(policyOf(taints))

	s.retire("a")
	r.awaitHeld("NoRoom", 0)

	s.addNode("large")
	s.wantEvicted(pod)
	replacement := s.awaitReadyOn("web", "large")[0]
	if cpu := replacement.Spec.Containers[0].Resources.Requests.Cpu(); cpu.Value() != 2 {
		t.Errorf("the replacement requests %v CPU", cpu)
	}
}

func TestAfterACrashADeploymentThatIsShortOfQuotaHoldsUpNoOther(t *testing.T) {
	s := newScene(t, "a", "b")
	s.runController("resourcequota")
	s.limitPods(0)
	deployments := cluster.Client.AppsV1().Deployments(s.namespace)
	_, err := deployments.Create(t.Context(), rig.Deployment(s.namespace, "short"), metav1.CreateOptions{})
	s.must(err)
	s.until("the quota to refuse the pod", func(ctx context.Context) error {
		short, err := deployments.Get(ctx, "short", metav1.GetOptions{})
		refused := func(condition appsv1.DeploymentCondition) bool {
			return condition.Type == appsv1.DeploymentReplicaFailure
		}
		if err == nil && !slices.ContainsFunc(short.Status.Conditions, refused) {
			err = errors.New("the Deployment has no ReplicaFailure condition")
		}
		return err
	})

	s.enter(s.namespace + "-other")
	s.pod("first", "a")
	s.pod("second", "b")
	withoutNodeFit := policy{evictor: "nodeFit: false", rules: []rule{taints}}.String()
	crashing := s.run(withoutNodeFit)
	s.retire("a")
	s.awaitMoved("first", "a")
	crashing.wantMoves(1)
	s.awaitStored(`"version"`)
	crashing.Kill()

	s.retire("b")
	r := s.run(withoutNodeFit)

	// One pod may go Pending, and the other then waits for that one.
	s.evictions(2)
	r.awaitHeld("AwaitingCapacity", 2)
}
