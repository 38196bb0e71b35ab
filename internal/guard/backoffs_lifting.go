package guard

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/checkpoint"
	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// isLifted reports whether a back-off has ended early, because the workload has a new pod template or a
// new value of the reset annotation.
func isLifted(backOff *checkpoint.BackOff, reader *cluster.Reader, pod *cluster.Pod) bool {
	for reset := range resetsOf(reader, pod) {
		existedBefore := strings.Contains("\n"+backOff.Reset+"\n", "\n"+reset+"\n")
		if !existedBefore {
			return true
		}
	}
	revision := revisionOf(reader, pod)
	fromOwner := strings.HasPrefix(revision, ownerRevisionPrefix)
	sameSource := fromOwner == strings.HasPrefix(backOff.Revision, ownerRevisionPrefix)
	if !sameSource || revision == backOff.Revision {
		return false
	}
	// If the revision is read from the pod, only a pod that is newer than the back-off shows a new template.
	return fromOwner || pod.Created().After(backOff.Since)
}

// ownerRevisionPrefix starts a revision that was read from the workload, and not from one of its pods.
const ownerRevisionPrefix = "owner:"

// revisionOf identifies the current pod template of a pod's workload, as well as that can be told.
func revisionOf(reader *cluster.Reader, pod *cluster.Pod) string {
	if owner := reader.Owner(pod.Subject().ID); owner != nil && owner.Revision != "" {
		return ownerRevisionPrefix + owner.Revision
	}
	if hash := cmp.Or(pod.Labels.Get(cluster.HashLabel), pod.Labels.Get(appsv1.ControllerRevisionHashLabelKey)); hash != "" {
		return "pod:" + hash
	}
	return fmt.Sprintf("pod:%08x", pod.Digest())
}

// resetsOf returns the values of the reset annotation on a pod and its owners.
func resetsOf(reader *cluster.Reader, pod *cluster.Pod) sets.Set[string] {
	resets := sets.New(pod.Annotations.Reset)
	for _, ancestor := range reader.Ancestors(pod) {
		if ancestor.Owner != nil {
			resets.Insert(ancestor.Owner.Annotations.Reset)
		}
	}
	resets.Delete("")
	return resets
}

// existingResets returns, one to a line, the values of the reset annotation that exist when a back-off
// begins. It includes those on the workload's other pods, which would otherwise look new and lift every back-off.
func existingResets(reader *cluster.Reader, pod *cluster.Pod) string {
	// The result is stored, so it must stay small even if thousands of replicas have a value each.
	const maxResets = 16
	resets := resetsOf(reader, pod)
	for _, sibling := range reader.PodsOf(pod.Subject().ID) {
		if resets.Len() < maxResets {
			resets.Insert(sibling.Annotations.Reset)
		}
	}
	resets.Delete("")
	return strings.Join(sets.List(resets), "\n")
}
