package e2e

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// communityRules are what the community descheduler's Helm chart grants.
var communityRules = []rbacv1.PolicyRule{
	{APIGroups: []string{""}, Resources: []string{"pods", "nodes", "namespaces", "persistentvolumeclaims"}, Verbs: []string{"get", "list", "watch"}},
	{APIGroups: []string{"policy"}, Resources: []string{"poddisruptionbudgets"}, Verbs: []string{"get", "list", "watch"}},
	{APIGroups: []string{"scheduling.k8s.io"}, Resources: []string{"priorityclasses"}, Verbs: []string{"get", "list", "watch"}},
	{APIGroups: []string{""}, Resources: []string{"pods/eviction"}, Verbs: []string{"create"}},
	{APIGroups: []string{"events.k8s.io"}, Resources: []string{"events"}, Verbs: []string{"create", "update"}},
}

func TestCommunityRBACIsEnough(t *testing.T) {
	s := newScene(t, "a", "b")
	pods := s.replicas("web", []string{"a", "a", "a"})
	s.addBudget("web", "web", 2)
	s.startReady(rig.Launch{Args: []string{"--descheduling-interval=5m"}, Policy: policyOf(taints), Account: s.account(communityRules...)})

	s.retire("a")

	s.awaitMoved("web", "a")
	s.wantEvicted(pods...)
	s.awaitDescheduledEvent(pods[0])
}

// With no container runtime, the binary runs here with the Deployment's own args and policy.
func TestManifestsWork(t *testing.T) {
	s := newScene(t, "a", "b")
	deploy, err := rig.RepoPath("deploy")
	s.must(err)
	s.cleanUp(deleteLease)
	s.cleanUp(func(ctx context.Context) error {
		_, err := cluster.Kubectl(ctx, "delete", "-f", deploy+"/crd.yaml")
		return err
	})
	s.cleanUp(func(ctx context.Context) error { return cluster.EmptyNamespace(ctx, rig.ReflexNamespace) })

	if output := s.kubectl("apply", "-k", deploy); strings.Contains(output, "PodSecurity") {
		t.Fatalf("the pods are not restricted:\n%s", output)
	}
	_, err = cluster.AwaitSettled(t.Context(), rig.ReflexNamespace, "reflex")
	s.must(err)
	spec := s.deployment(rig.ReflexNamespace, "reflex").Spec.Template.Spec
	config, err := cluster.Client.CoreV1().ConfigMaps(rig.ReflexNamespace).Get(t.Context(), spec.Volumes[0].ConfigMap.Name, metav1.GetOptions{})
	s.must(err)
	var args []string
	for _, arg := range spec.Containers[0].Args {
		// The rig supplies the policy's path, and addresses on loopback.
		if flag, _, _ := strings.Cut(arg, "="); !slices.Contains([]string{"--policy-config-file", "--http-address", "--secure-port"}, flag) {
			args = append(args, strings.ReplaceAll(arg, "$(POD_NAMESPACE)", rig.ReflexNamespace))
		}
	}
	s.addNode("c")
	victim := s.pod("victim", "c")
	s.startReady(rig.Launch{Args: args, Policy: config.Data["policy.yaml"], Account: rig.Account(spec.ServiceAccountName)})

	s.retire("c")

	s.wantEvicted(victim)
	s.awaitDescheduledEvent(victim)
	if denied := s.requests(func(r rig.Request) bool { return r.Code == http.StatusForbidden }); len(denied) > 0 {
		t.Errorf("the RBAC in deploy/ lacks something: %v", denied)
	}
}
