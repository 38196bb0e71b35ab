package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Install names what a Reflex has in its own namespace.
type Install struct {
	Namespace, StateName, LeaseName string
	// Account is nil unless the user has named it.
	Account *Account
}

// accessCheck asks the API server whether some user may do a thing.
type accessCheck func(context.Context, *authorizationv1.ResourceAttributes) (allowed bool, err error)

// ownAccess asks about the caller's rights.
func ownAccess(client authorizationclient.SelfSubjectAccessReviewInterface) accessCheck {
	return func(ctx context.Context, attributes *authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes}}
		review, err := client.Create(ctx, review, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}
}

type permission struct {
	// resource is spelled as for kubectl auth can-i.
	resource, verbs string
	// lacking is how much it matters that this is denied, and without what follows.
	lacking         Level
	without         string
	namespace, name string
}

// need is how much a missing permission matters, given whether the policy uses it.
func need(used bool, level Level) Level {
	if used {
		return level
	}
	return Off
}

func permissionsFor(p *policy.Policy, install Install) []permission {
	evictors := func(test func(policy.Evictor) bool) bool {
		return slices.ContainsFunc(p.Profiles, func(profile policy.Profile) bool { return test(profile.Evictor) })
	}
	method := func(methods ...moves.Method) Level {
		return need(evictors(func(e policy.Evictor) bool { return slices.Contains(methods, e.Method) }), Error)
	}
	var steers, readsMetricsAPI bool
	for _, reactor := range p.Reactors() {
		if steerer, ok := reactor.(rule.Steerer); ok && steerer.Steers() {
			steers = true
		}
		if reader, ok := reactor.(rule.LoadReader); ok && !reader.LoadQuery().AsksPrometheus(p.Prometheus.URL != "") {
			readsMetricsAPI = true
		}
	}
	all := []permission{
		{resource: "nodes", verbs: "list watch", lacking: Error, without: "Reflex does not start"},
		{resource: "pods", verbs: "list watch", lacking: Error, without: "Reflex does not start"},
		{resource: "pods/eviction", verbs: "create", lacking: method(moves.Eviction, moves.Surge), without: "no pod is evicted"},
		{resource: "pods", verbs: "patch", lacking: method(moves.Soft, moves.Surge), without: "no Surge and no SoftEviction"},
		{resource: "pods", verbs: "delete", lacking: method(moves.Delete), without: "no evictionPolicy Delete"},
		{resource: "nodes", verbs: "get patch", lacking: need(steers, Warning), without: "no steering"},
		{resource: "nodes.metrics.k8s.io", verbs: "list", lacking: need(readsMetricsAPI, Error), without: "no load without Prometheus"},
		{resource: "pods.metrics.k8s.io", verbs: "list", lacking: need(readsMetricsAPI, Warning), without: "no usage of pods without Prometheus"},
		{
			resource: "priorityclasses.scheduling.k8s.io", verbs: "get", without: "a policy with priorityThreshold.name does not start",
			lacking: need(evictors(func(e policy.Evictor) bool { return e.PriorityClass != "" }), Error),
		},
		{
			resource: "podmigrationjobs.reflex.descheduler.io", verbs: "list create patch delete", without: "no PodMigrationJobs",
			lacking: need(evictors(func(e policy.Evictor) bool { return e.Records }), Warning),
		},
		{resource: "events.events.k8s.io", verbs: "create", lacking: Warning, without: "no Events"},
		{"configmaps", "create get update", Warning, "a restart forgets limits, back-offs and moves in flight", install.Namespace, install.StateName},
		{"leases.coordination.k8s.io", "create get update", Warning, "no --leader-elect", install.Namespace, install.LeaseName},
	}
	if secret := p.Prometheus.Token.Secret; secret.Name != "" {
		all = append(all, permission{"secrets", "list watch", Error, "no token for Prometheus", secret.Namespace, secret.Name})
	}
	for _, optional := range cluster.Optionals {
		resource := schema.GroupResource{Group: optional.Kind.Group, Resource: cluster.ResourceOf(optional.Kind)}
		all = append(all, permission{resource: resource.String(), verbs: "list watch", lacking: Warning, without: optional.Without})
	}
	return all
}

// CheckPermissions asks about the client's own rights. That stores nothing.
func (r *Report) CheckPermissions(ctx context.Context, client authorizationclient.SelfSubjectAccessReviewInterface, p *policy.Policy, install Install) error {
	for _, wanted := range permissionsFor(p, install) {
		denied, err := wanted.denied(ctx, ownAccess(client))
		if err != nil {
			return fmt.Errorf("checking the permissions: %w", err)
		}
		if len(denied) > 0 {
			what := strings.TrimSpace(wanted.resource + " " + cluster.Key(wanted.namespace, wanted.name))
			r.Add(wanted.lacking, Permissions, "cannot %s %s: %s", strings.Join(denied, " or "), what, wanted.without)
		}
	}
	r.orElse(Permissions, "all that the policy needs is granted")
	return nil
}

func (p permission) denied(ctx context.Context, ask accessCheck) (verbs []string, err error) {
	name, subresource, _ := strings.Cut(p.resource, "/")
	resource := schema.ParseGroupResource(name)
	for verb := range strings.FieldsSeq(p.verbs) {
		attributes := &authorizationv1.ResourceAttributes{Verb: verb, Group: resource.Group, Resource: resource.Resource, Subresource: subresource, Namespace: p.namespace}
		if verb != "create" {
			attributes.Name = p.name
		}
		allowed, err := ask(ctx, attributes)
		if err != nil {
			return nil, err
		}
		if !allowed {
			verbs = append(verbs, verb)
		}
	}
	return verbs, nil
}
