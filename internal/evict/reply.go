package evict

import (
	"errors"
	"net/http"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reflex-descheduler/reflex/internal/rule"
)

// Outcome is what became of a request.
type Outcome uint8

const (
	Done Outcome = iota
	// Background means that the pod's controller has taken the eviction over.
	Background
	// Gone means that the pod had already been deleted or replaced.
	Gone
	Refused
	Unknown
)

// Reply is the API server's answer to a request.
type Reply struct {
	Outcome Outcome
	// The rest is set unless it was Done.
	Reason     rule.Reason
	Message    string
	RetryAfter time.Duration
}

// namespaceDeletion is how long the namespace controller gets to remove a pod
// that can no longer be evicted.
const namespaceDeletion = 5 * time.Minute

func classify(err error, requestOnly bool) Reply {
	if err == nil {
		return Reply{Outcome: Done}
	}
	reply := Reply{Outcome: Refused, Reason: rule.Refused, Message: err.Error()}
	if seconds, ok := apierrors.SuggestsClientDelay(err); ok {
		reply.RetryAfter = time.Duration(seconds) * time.Second
	}
	var status apierrors.APIStatus
	// The server gives some of its answers no cause, only a message.
	switch {
	case requestOnly && apierrors.IsTooManyRequests(err) && strings.Contains(reply.Message, "Eviction triggered evacuation"):
		reply.Outcome = Background
	case apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), strings.Contains(reply.Message, "more than one PodDisruptionBudget"):
		reply.Reason = rule.DisruptionBudget
	case apierrors.IsNotFound(err), apierrors.IsConflict(err) && strings.Contains(reply.Message, "UID"),
		apierrors.IsInvalid(err) && strings.Contains(reply.Message, "metadata.uid"):
		reply.Outcome = Gone
	case apierrors.IsTooManyRequests(err), apierrors.IsConflict(err):
		reply.Reason = rule.Throttled
	case apierrors.HasStatusCause(err, v1.NamespaceTerminatingCause):
		reply.RetryAfter = namespaceDeletion
	case !errors.As(err, &status), status.Status().Code >= http.StatusInternalServerError:
		reply.Outcome = Unknown
	}
	return reply
}

// isFinal reports whether the API server itself has said that it is done with a request. One
// that timed out, or whose way back broke, may still be running.
func isFinal(err error) bool {
	return apierrors.IsInternalError(err) && !apierrors.IsUnexpectedServerError(err)
}
