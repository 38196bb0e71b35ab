// Package evict is the only code that changes pods or nodes.
package evict

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

const (
	// requestTimeout leaves room for an admission webhook's longest wait.
	requestTimeout = 35 * time.Second
	firstCheck     = time.Second
	lastCheck      = 2 * time.Second
)

// Action is something that can be done to a pod or a node.
type Action uint8

const (
	// Evict goes through the Eviction API, so the server enforces every PDB.
	Evict Action = iota
	Delete
	// Annotate asks for a soft eviction.
	Annotate
	// Release takes a pod out of its ReplicaSet, and Restore puts it back.
	Release
	Restore
	// Steer makes Roles the only ones that Owner's taints show on the node Name.
	Steer
)

// Request names one pod to act on. The UID spares a later pod of the same name.
type Request struct {
	Action          Action
	Namespace, Name string
	UID             types.UID
	// Node is where the pod runs.
	Node string
	// Why is shown to admission webhooks and in the audit log.
	Why                moves.Why
	GracePeriodSeconds *int64
	Propagation        *metav1.DeletionPropagation
	// RequestOnly says that the pod's controller may take the eviction over.
	RequestOnly bool
	// Release is set for Release and Restore.
	Release *cluster.Release
	Roles   cluster.Role
	Owner   string
}

// Witness keeps a request from resting on a watch that has silently hung.
type Witness interface {
	// CheckNode fails if the node is not as it was last seen. It asks the API server only when
	// the watch has been quiet.
	CheckNode(ctx context.Context, name string) error
	// PodVersion returns the resourceVersion to insist on, if the watch has been quiet.
	PodVersion(key string) *string
	// PodChanged says that the watch should have something to show from that time on.
	PodChanged(since time.Time)
}

// Client carries out requests.
type Client struct {
	Core    corev1client.CoreV1Interface
	Witness Witness
	Clock   clock.Clock
}

// Do sends one request, and returns once it is certain whether it was carried
// out. Only the end of ctx leaves that Unknown.
func (c *Client) Do(ctx context.Context, request Request) Reply {
	if request.Action == Steer {
		return c.steer(ctx, &request)
	}
	var version *string
	if request.Action != Restore {
		// The version is that of the decision, whatever the watch shows during the check.
		version = c.Witness.PodVersion(cluster.Key(request.Namespace, request.Name))
		if err := c.Witness.CheckNode(ctx, request.Node); err != nil {
			return Reply{Outcome: Refused, Reason: rule.Stale, Message: "node " + request.Node + " could not be confirmed: " + err.Error()}
		}
	}
	var written atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { written.Store(true) }})
	sent := c.Clock.Now()
	// Left to itself client-go would sit out each Retry-After and send again, for
	// up to 100 s, on a decision that is no longer fresh.
	call := c.call(&request, version).Namespace(request.Namespace).Resource("pods").Name(request.Name).MaxRetries(0).Timeout(requestTimeout)
	err := call.Do(traced).Error()
	reply := classify(err, request.RequestOnly)
	switch {
	case reply.Outcome != Unknown:
	case !written.Load():
		reply.Outcome = Refused
	case isFinal(err):
		reply = c.findOut(ctx, &request, reply, sent)
	default:
		reply = c.findOut(ctx, &request, reply, sent.Add(requestTimeout))
	}
	if reply.Outcome == Done || reply.Outcome == Gone || apierrors.IsConflict(err) {
		c.Witness.PodChanged(sent)
	}
	return reply
}

func (c *Client) call(r *Request, version *string) *rest.Request {
	client := c.Core.RESTClient()
	options := &metav1.DeleteOptions{GracePeriodSeconds: r.GracePeriodSeconds, PropagationPolicy: r.Propagation}
	if r.Action != Evict && r.Action != Delete {
		return client.Patch(types.StrategicMergePatchType).Body(patchFor(r, version, options, c.Clock.Now()))
	}
	options.Preconditions = &metav1.Preconditions{UID: &r.UID, ResourceVersion: version}
	if r.Action == Delete {
		return client.Delete().Body(options)
	}
	reason := "triggered by " + r.Why.Profile + "/" + r.Why.Strategy + ": " + r.Why.Cause
	return client.Post().SubResource("eviction").Body(&policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Name, Annotations: map[string]string{"requested-by": "reflex.descheduler.io", "reason": reason}},
		DeleteOptions: options,
	})
}

// findOut reads the pod to learn what a lost reply would have said. Meanwhile
// the move keeps its slot and budget. The request may be carried out until over.
func (c *Client) findOut(ctx context.Context, request *Request, reply Reply, over time.Time) Reply {
	for wait := firstCheck; ; wait = min(2*wait, lastCheck) {
		select {
		case <-ctx.Done():
			return reply
		case <-c.Clock.After(wait):
		}
		asked := c.Clock.Now()
		// A list of one needs no permission beyond the informer's.
		pods, err := c.Core.Pods(request.Namespace).List(ctx, metav1.ListOptions{
			FieldSelector:  fields.OneTermEqualSelector(metav1.ObjectNameField, request.Name).String(),
			TimeoutSeconds: new(int64(requestTimeout / time.Second)),
		})
		switch {
		case err != nil:
		case len(pods.Items) == 0 || request.shownBy(&pods.Items[0]):
			return Reply{Outcome: Done}
		case !asked.Before(over):
			reply.Outcome, reply.Reason = Refused, rule.Refused
			return reply
		}
	}
}

// shownBy reports whether the pod of that name needs the request no more.
func (r *Request) shownBy(pod *v1.Pod) bool {
	switch {
	case pod.UID != r.UID || pod.DeletionTimestamp != nil:
		return true
	case r.Action == Annotate:
		return metav1.HasAnnotation(pod.ObjectMeta, cluster.SoftEvictionAnnotation)
	case r.Action == Release, r.Action == Restore:
		return (cluster.ReleaseOf(&pod.ObjectMeta) != nil) == (r.Action == Release)
	}
	return false
}
