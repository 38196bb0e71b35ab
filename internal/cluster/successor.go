package cluster

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Successor is the pod that a controller would make in the likeness of this one: Ready on
// the node, or with none unschedulable. It is for playing a cluster forward.
func (p *Pod) Successor(name, node string, now time.Time) *Pod {
	next := standIn(p, node)
	next.Key, next.UID, next.Assumed = Key(p.Namespace, name), p.UID+types.UID("/"+node), false
	next.created, next.started, next.createdWithNode = seconds(now), seconds(now), p.createdWithNode
	if next.Phase, next.Ready = Running, true; node == "" {
		next.Phase, next.Ready, next.Status = Pending, false, &Status{Conditions: []Condition{unschedulable}}
	}
	if p.NamedNode != "" {
		next.Particulars = &Particulars{NamedNode: cmp.Or(node, p.NamedNode), Claims: p.Claims}
	}
	return next
}
