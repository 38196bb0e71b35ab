// Package evict is the only code that changes pods.
package evict

import (
	"context"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// requestTimeout leaves room for an admission webhook's longest wait.
	requestTimeout = 35 * time.Second
	firstCheck     = time.Second
	lastCheck      = 8 * time.Second
)

// Request names one pod to evict. The UID spares a later pod of the same name.
type Request struct {
	Namespace, Name string
	UID             types.UID
	// Reason is shown to admission webhooks and in the audit log.
	Reason string
}

// Client evicts through the Eviction API, so the server enforces every PDB.
type Client struct {
	Core               corev1client.CoreV1Interface
	Clock              clock.Clock
	GracePeriodSeconds *int64
}

// Evict sends one eviction request, and returns once it is certain whether the
// pod was evicted. Only the end of ctx leaves that Unknown.
func (c *Client) Evict(ctx context.Context, request Request) Reply {
	eviction := &policyv1.Eviction{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:   request.Namespace,
			Name:        request.Name,
			Annotations: map[string]string{"requested-by": "reflex.descheduler.io", "reason": request.Reason},
		},
		DeleteOptions: &metav1.DeleteOptions{
			GracePeriodSeconds: c.GracePeriodSeconds,
			Preconditions:      &metav1.Preconditions{UID: &request.UID},
		},
	}
	// Left to itself client-go would sit out each Retry-After and send again, for
	// up to 100 s, on a decision that is no longer fresh.
	reply := classify(c.Core.RESTClient().Post().
		Namespace(request.Namespace).Resource("pods").Name(request.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Timeout(requestTimeout).Do(ctx).Error())
	if reply.Outcome == Unknown {
		return c.findOut(ctx, request, reply)
	}
	return reply
}

// findOut reads the pod to learn what a lost reply would have said. Meanwhile
// the move keeps its slot and budget.
func (c *Client) findOut(ctx context.Context, request Request, reply Reply) Reply {
	for wait := firstCheck; ; wait = min(2*wait, lastCheck) {
		select {
		case <-ctx.Done():
			return reply
		case <-c.Clock.After(wait):
		}
		// A list of one needs no permission beyond the informer's.
		pods, err := c.Core.Pods(request.Namespace).List(ctx, metav1.ListOptions{
			FieldSelector:  fields.OneTermEqualSelector(metav1.ObjectNameField, request.Name).String(),
			TimeoutSeconds: new(int64(requestTimeout / time.Second)),
		})
		switch {
		case err != nil:
		case len(pods.Items) == 0 || pods.Items[0].UID != request.UID || pods.Items[0].DeletionTimestamp != nil:
			return Reply{Outcome: Evicted}
		default:
			reply.Outcome, reply.Reason = Refused, rule.Refused
			return reply
		}
	}
}
