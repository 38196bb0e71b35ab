package cluster

import (
	"cmp"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Successor returns the pod that a controller would create to replace this one. The new pod is Ready
// on the given node, or unschedulable if node is empty. Simulations use it to carry out a move.
func (p *Pod) Successor(name, node string, now time.Time) *Pod {
	next := standIn(p, node)
	next.Template = p.withoutReservedToleration()
	next.Key = Key(p.Namespace, name)
	next.UID = p.UID + types.UID("/"+node)
	next.Assumed = false
	next.created = seconds(now)
	next.started = seconds(now)
	next.createdWithNode = p.createdWithNode
	if node == "" {
		next.Phase = Pending
		next.Status = &Status{Conditions: []Condition{unschedulable}}
	} else {
		next.Phase = Running
		next.Ready = true
	}
	if p.NamedNode != "" {
		next.RareFields = &RareFields{NamedNode: cmp.Or(node, p.NamedNode), PVCs: p.PVCs}
	}
	return next
}

var noStatus Status

// standIn returns an assumed pod that takes up the same room on the node as the given pod would.
func standIn(pod *Pod, node string) *Pod {
	return &Pod{
		SharedMeta: pod.SharedMeta,
		Template:   pod.Template,
		Status:     &noStatus,
		Key:        pod.Key,
		RareFields: RareFields{PVCs: pod.PVCs}.shared(),
		Node:       node,
		QoS:        pod.QoS,
		Assumed:    true,
	}
}

// DeletedPod returns a record for a pod that was gone before Reflex started. It copies the metadata and
// the template from another pod of the workload, if there is one. The workload may be nil.
func DeletedPod(key string, uid types.UID, node string, w *Workload) *Pod {
	namespace, _, _ := strings.Cut(key, "/")
	pod := &Pod{
		SharedMeta:  newReplicaMeta(&metav1.ObjectMeta{Namespace: namespace}).withoutIdentity,
		Template:    &Template{Demand: &Demand{}, NodeTerms: &NodeTerms{}},
		Status:      &noStatus,
		RareFields:  &noRareFields,
		Key:         key,
		UID:         uid,
		Node:        node,
		Terminating: true,
	}
	switch {
	case w == nil:
	case len(w.pods) == 0:
		pod.Workload = w.Ref
		pod.Controller = w.Ref
	default:
		sibling := w.pods[len(w.pods)-1]
		pod.SharedMeta = sibling.SharedMeta
		pod.Template = sibling.Template
		if sibling.NamedNode != "" {
			pod.RareFields = &RareFields{NamedNode: node}
		}
	}
	return pod
}
