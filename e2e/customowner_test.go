package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const fleetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: fleets.e2e.example}
spec:
  group: e2e.example
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

// The pods are due the moment Reflex starts, before it can have read their owners.
func TestOptOutOnACustomOwner(t *testing.T) {
	s := newScene(t, "a", "b")
	account := s.defineFleets()
	optedOut := s.fleetPod("out", rig.EvictableAnnotation, "false")
	control := s.fleetPod("control", "unrelated", "false")
	s.retire("a")

	r := s.runAs(account, policyOf(taints))
	r.awaitParked("OptedOut", 1)
	s.wantEvicted(control)

	s.kubectl("annotate", "--namespace", s.namespace, "fleets.e2e.example/out", rig.EvictableAnnotation+"-")
	s.wantEvicted(control, optedOut)
}

func TestOptInOnACustomOwner(t *testing.T) {
	s := newScene(t, "a", "b")
	account := s.defineFleets()
	optedIn := s.fleetPod("in", rig.EvictableAnnotation, "true")
	s.fleetPod("silent", "unrelated", "true")
	r := s.runAs(account, policy{evictor: "requireOptIn: true", rules: []rule{taints}}.String())

	s.retire("a")

	s.wantEvicted(optedIn)
	r.awaitParked("NotOptedIn", 1)
	s.wantEvicted(optedIn)
}

// defineFleets adds a custom workload kind and returns an account that may also watch it.
func (s *scene) defineFleets() rig.Account {
	s.Helper()
	s.apply(fleetDefinition)
	s.until("fleets to be served", func(ctx context.Context) error {
		_, err := cluster.Kubectl(ctx, "get", "fleets.e2e.example")
		return err
	})
	return s.account(append(s.reflexRules(), rbacv1.PolicyRule{APIGroups: []string{"e2e.example"}, Resources: []string{"fleets"}, Verbs: []string{"list", "watch"}})...)
}

// fleetPod creates an annotated Fleet and, as its controller would, one pod on node "a".
func (s *scene) fleetPod(name, key, value string) string {
	s.Helper()
	created, err := cluster.Client.CoreV1().RESTClient().Post().
		AbsPath("/apis/e2e.example/v1/namespaces", s.namespace, "fleets").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").
		Body(fmt.Appendf(nil, `{"apiVersion":"e2e.example/v1","kind":"Fleet","metadata":{"name":%q,"annotations":{%q:%q}}}`, name, key, value)).
		DoRaw(s.Context())
	s.must(err)
	var fleet metav1.PartialObjectMetadata
	s.must(json.Unmarshal(created, &fleet))

	template := rig.Deployment(s.namespace, name).Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Name = name + "-0"
	pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&fleet, fleet.GroupVersionKind())}
	cluster.Steer(s.namespace, name, "a")
	pods := cluster.Client.CoreV1().Pods(s.namespace)
	_, err = pods.Create(s.Context(), pod, metav1.CreateOptions{})
	s.must(err)
	s.until(pod.Name+" to start", func(ctx context.Context) error {
		current, err := pods.Get(ctx, pod.Name, metav1.GetOptions{})
		if err == nil && !rig.IsReady(current) {
			err = errors.New("it is not Ready")
		}
		return err
	})
	return pod.Name
}
