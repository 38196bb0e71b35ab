package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
)

const (
	accountUserPrefix = "system:serviceaccount:"
	// reflexLabel is on the workloads and pods of the chart and of the manifests.
	reflexLabel        = "app.kubernetes.io/name=reflex"
	defaultAccountName = "reflex"
)

// Account is a ServiceAccount.
type Account struct{ Namespace, Name string }

func (a Account) String() string { return a.Namespace + "/" + a.Name }

func (a Account) user() string { return accountUserPrefix + a.Namespace + ":" + a.Name }

// groups are those that the API server gives to every token of the account.
func (a Account) groups() []string {
	return []string{"system:serviceaccounts", "system:serviceaccounts:" + a.Namespace, "system:authenticated"}
}

// ParseAccount reads NAME, which is taken to be in home, or NAMESPACE/NAME.
func ParseAccount(text, home string) (Account, error) {
	account := Account{Namespace: home, Name: text}
	if namespace, name, qualified := strings.Cut(text, "/"); qualified {
		account = Account{Namespace: namespace, Name: name}
	}
	if len(validation.IsDNS1123Label(account.Namespace))+len(validation.IsDNS1123Subdomain(account.Name)) > 0 {
		return Account{}, fmt.Errorf("--service-account must be NAME or NAMESPACE/NAME, not %q", text)
	}
	return account, nil
}

// AccountOfUser returns the account behind a user name, or nil if the user is not one.
func AccountOfUser(user string) *Account {
	rest, isAccount := strings.CutPrefix(user, accountUserPrefix)
	namespace, name, complete := strings.Cut(rest, ":")
	if !isAccount || !complete {
		return nil
	}
	return &Account{Namespace: namespace, Name: name}
}

// caller returns the account that the client acts as, or nil if it is a person or cannot be told.
func caller(ctx context.Context, client kubernetes.Interface) *Account {
	review, err := client.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil
	}
	return AccountOfUser(review.Status.UserInfo.Username)
}

// findAccounts returns the accounts that Reflex runs as. It goes by the best evidence that there
// is, so that it also works for a CronJob between two passes, and before the first start.
func findAccounts(ctx context.Context, client kubernetes.Interface, install Install, self *Account) ([]Account, error) {
	if named := install.Account; named != nil {
		// The account may be checked even by a caller who may not read it.
		if apierrors.IsNotFound(getAccount(ctx, client, *named)) {
			return nil, fmt.Errorf("there is no service account %s", named)
		}
		return []Account{*named}, nil
	}
	inUse := accountsInUse(ctx, client)
	atHome := slices.DeleteFunc(slices.Clone(inUse), func(account Account) bool { return account.Namespace != install.Namespace })
	usual := Account{Namespace: install.Namespace, Name: defaultAccountName}
	switch {
	case len(atHome) > 0:
		return atHome, nil
	case self != nil && self.Namespace == install.Namespace:
		return []Account{*self}, nil
	case len(inUse) > 0:
		return inUse, nil
	case getAccount(ctx, client, usual) == nil:
		return []Account{usual}, nil
	}
	return nil, errors.New("you can see no workload labelled " + reflexLabel + ", and no service account " + usual.String())
}

func getAccount(ctx context.Context, client kubernetes.Interface, account Account) error {
	_, err := client.CoreV1().ServiceAccounts(account.Namespace).Get(ctx, account.Name, metav1.GetOptions{})
	return err
}

// accountsInUse returns those of the workloads that carry Reflex's label. A kind that the caller
// cannot list is passed over, as another may tell.
func accountsInUse(ctx context.Context, client kubernetes.Interface) []Account {
	var accounts []Account
	add := func(namespace string, spec *v1.PodSpec) {
		account := Account{Namespace: namespace, Name: spec.ServiceAccountName}
		if account.Name != "" && !slices.Contains(accounts, account) {
			accounts = append(accounts, account)
		}
	}
	labelled := metav1.ListOptions{LabelSelector: reflexLabel}
	if deployments, err := client.AppsV1().Deployments(metav1.NamespaceAll).List(ctx, labelled); err == nil {
		for _, deployment := range deployments.Items {
			add(deployment.Namespace, &deployment.Spec.Template.Spec)
		}
	}
	if cronJobs, err := client.BatchV1().CronJobs(metav1.NamespaceAll).List(ctx, labelled); err == nil {
		for _, cronJob := range cronJobs.Items {
			add(cronJob.Namespace, &cronJob.Spec.JobTemplate.Spec.Template.Spec)
		}
	}
	if pods, err := client.CoreV1().Pods(metav1.NamespaceAll).List(ctx, labelled); err == nil {
		for _, pod := range pods.Items {
			add(pod.Namespace, &pod.Spec)
		}
	}
	return accounts
}
