package doctor

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// OwnerKind is a kind that owns pods or their workloads in the cluster.
type OwnerKind struct {
	Kind     cluster.Kind
	Resource schema.GroupResource
}

// CheckOwnerKinds says which of the kinds Reflex's own account cannot read, whoever the caller is.
// An admin can read them all, so what the caller sees proves nothing.
func (r *Report) CheckOwnerKinds(ctx context.Context, client kubernetes.Interface, install Install, kinds []OwnerKind) {
	self := caller(ctx, client)
	accounts, err := findAccounts(ctx, client, install, self)
	if err != nil {
		r.Add(Warning, Permissions,
			"cannot find Reflex's service account to check which kinds of owner it can read: %v; name it with --service-account", err)
		return
	}
	for _, account := range accounts {
		ask := accountAccess(client, account)
		if self != nil && *self == account {
			ask = ownAccess(client.AuthorizationV1().SelfSubjectAccessReviews())
		}
		if err := r.checkAccount(ctx, account, ask, kinds); err != nil {
			r.Add(Warning, Permissions,
				"cannot check which kinds of owner service account %s can read: %v; ask an admin, or add --as %s", account, err, account.user())
		}
	}
}

func (r *Report) checkAccount(ctx context.Context, account Account, ask accessCheck, kinds []OwnerKind) error {
	readsAll := true
	for _, owner := range kinds {
		denied, err := permission{resource: owner.Resource.String(), verbs: "list watch"}.denied(ctx, ask)
		if err != nil {
			return err
		}
		if len(denied) == 0 {
			continue
		}
		readsAll = false
		r.Add(Warning, Permissions,
			"service account %s cannot %s %s objects, which own pods: %s; "+
				"add {apiGroups: [%q], resources: [%s], verbs: [list, watch]} to the chart's rbac.extraRules",
			account, strings.Join(denied, " or "), owner.Kind, cluster.Without(owner.Kind), owner.Resource.Group, owner.Resource.Resource)
	}
	if readsAll {
		r.Add(OK, Permissions, "service account %s can read the kinds that own pods here", account)
	}
	return nil
}

// accountAccess asks about the rights of an account other than the caller's.
func accountAccess(client kubernetes.Interface, account Account) accessCheck {
	return func(ctx context.Context, attributes *authorizationv1.ResourceAttributes) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               account.user(),
			Groups:             account.groups(),
			ResourceAttributes: attributes,
		}}
		review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
		return err == nil && review.Status.Allowed, err
	}
}
