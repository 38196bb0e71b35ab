package watchers

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

type object interface {
	runtime.Object
	metav1.Object
	Unmarshal([]byte) error
}

// source says how objects of one kind are fetched and enter the state.
type source struct {
	kind cluster.Kind
	endpoint
	// trim also returns the key, so that the informer and the state can share one copy of it.
	// Whatever is new in the object happened after since.
	trim   func(o object, since time.Time) (key string, update func(*cluster.State))
	remove func(state *cluster.State, key string)
	// ownsPods is set for a kind of workload.
	ownsPods bool
}

// recorded is the source of a kind whose record is made by trim and stored by set.
func recorded[T, Record any, Object pointerTo[T]](
	client group, kind cluster.Kind, trim func(Object) Record, set func(*cluster.State, Record), remove func(*cluster.State, string),
) source {
	return source{kind: kind, endpoint: builtIn[T, Object](client, kind), remove: remove, trim: func(o object, _ time.Time) (string, func(*cluster.State)) {
		record := trim(o.(Object))
		return cluster.Key(o.GetNamespace(), o.GetName()), func(state *cluster.State) { set(state, record) }
	}}
}

func (w *Watchers) nodeSource() source {
	return recorded(w.Client.CoreV1(), cluster.KindNode, cluster.NewNode, (*cluster.State).SetNode, (*cluster.State).DeleteNode)
}

func (w *Watchers) podSource() source {
	return source{kind: cluster.KindPod, endpoint: builtIn[v1.Pod](w.Client.CoreV1(), cluster.KindPod), trim: w.trimPod, remove: (*cluster.State).DeletePod}
}

func (w *Watchers) trimPod(o object, since time.Time) (string, func(*cluster.State)) {
	pod := cluster.NewPod(o.(*v1.Pod))
	return pod.Key, func(state *cluster.State) {
		w.followOwner(state, pod.Controller)
		state.SetPod(pod, since)
	}
}

// optionalSources has one for each of cluster.Optionals.
func (w *Watchers) optionalSources() []source {
	type state = cluster.State
	core, apps, batch := w.Client.CoreV1(), w.Client.AppsV1(), w.Client.BatchV1()
	return []source{
		recorded[policyv1.PodDisruptionBudget](w.Client.PolicyV1(), cluster.KindBudget, cluster.NewBudget, (*state).SetBudget, (*state).DeleteBudget),
		recorded[v1.Namespace](core, cluster.KindNamespace, cluster.NewNamespace, (*state).SetNamespace, (*state).DeleteNamespace),
		recorded[v1.PersistentVolumeClaim](core, cluster.KindClaim, cluster.NewClaim, (*state).SetClaim, (*state).DeleteClaim),
		recorded[v1.PersistentVolume](core, cluster.KindVolume, cluster.NewVolume, (*state).SetVolume, (*state).DeleteVolume),
		recorded[storagev1.CSINode](w.Client.StorageV1(), cluster.KindCSINode, cluster.NewAttachLimits, (*state).SetAttachLimits, (*state).DeleteAttachLimits),
		recorded[v1.Service](core, cluster.KindService, cluster.NewService, (*state).SetService, (*state).DeleteService),
		recorded[v1.ResourceQuota](core, cluster.KindQuota, cluster.NewQuota, (*state).SetQuota, (*state).DeleteQuota),
		recorded[v1.LimitRange](core, cluster.KindLimitRange, cluster.NewLimitRange, (*state).SetLimitRange, (*state).DeleteLimitRange),
		builtInOwners[appsv1.Deployment](w, apps, cluster.KindDeployment),
		builtInOwners[appsv1.ReplicaSet](w, apps, cluster.KindReplicaSet),
		builtInOwners[appsv1.StatefulSet](w, apps, cluster.KindStatefulSet),
		builtInOwners[appsv1.DaemonSet](w, apps, cluster.KindDaemonSet),
		builtInOwners[v1.ReplicationController](w, core, cluster.KindReplicationController),
		builtInOwners[batchv1.Job](w, batch, cluster.KindJob),
		builtInOwners[batchv1.CronJob](w, batch, cluster.KindCronJob),
	}
}

func builtInOwners[T any, Object pointerTo[T]](w *Watchers, client group, kind cluster.Kind) source {
	return w.ownerSource(kind, builtIn[T, Object](client, kind))
}

func (w *Watchers) ownerSource(kind cluster.Kind, from endpoint) source {
	remove := func(state *cluster.State, key string) { state.DeleteOwner(cluster.NewRef(kind, key)) }
	return source{kind: kind, endpoint: from, remove: remove, ownsPods: true, trim: func(o object, _ time.Time) (string, func(*cluster.State)) {
		owner := cluster.NewOwner(kind, o)
		if owner == nil {
			key := cluster.Key(o.GetNamespace(), o.GetName())
			return key, func(state *cluster.State) { remove(state, key) }
		}
		return owner.Key(), func(state *cluster.State) {
			w.followOwner(state, owner.Parent)
			state.SetOwner(owner)
		}
	}}
}
