package watchers

import (
	"context"
	"fmt"
	"strings"

	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// tokenKey is where the community descheduler looks in the Secret.
const tokenKey = "prometheusAuthToken"

// Token is the bearer token in a Secret.
type Token struct {
	key      string
	informer cache.SharedInformer
}

// NewToken prepares to watch one Secret.
func NewToken(client kubernetes.Interface, namespace, name string) *Token {
	one := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "secrets", namespace, fields.OneTermEqualSelector(metav1.ObjectNameField, name))
	return &Token{key: cluster.Key(namespace, name), informer: cache.NewSharedInformer(one, &v1.Secret{}, 0)}
}

// Run watches until ctx ends.
func (t *Token) Run(ctx context.Context) { t.informer.RunWithContext(ctx) }

// Synced is closed once the Secret has been looked for.
func (t *Token) Synced() <-chan struct{} { return t.informer.HasSyncedChecker().Done() }

// Value returns the token as it is now.
func (t *Token) Value() (string, error) {
	object, _, _ := t.informer.GetStore().GetByKey(t.key) // a store has no errors
	secret, found := object.(*v1.Secret)
	switch {
	case !found:
		return "", fmt.Errorf("the Secret %s does not exist, or Reflex may not list and watch it", t.key)
	case len(secret.Data[tokenKey]) == 0:
		return "", fmt.Errorf("the Secret %s has no key %s", t.key, tokenKey)
	}
	return strings.TrimSpace(string(secret.Data[tokenKey])), nil
}
