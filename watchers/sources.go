package watchers

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// resource is the part of a typed client that a source needs.
type resource[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func newSource[Object, List runtime.Object](
	kind cluster.Kind, example Object, client resource[List], trim func(Object) (string, update), remove func(*cluster.State, string),
) source {
	return source{
		kind:    kind,
		example: example,
		list:    func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) { return client.List(ctx, o) },
		watch:   client.Watch,
		trim:    func(object runtime.Object) (string, update) { return trim(object.(Object)) },
		remove:  remove,
	}
}

// record pairs the function that makes a record with the one that stores it.
func record[Object metav1.Object, Record any](trim func(Object) Record, set func(*cluster.State, Record)) func(Object) (string, update) {
	return func(object Object) (string, update) {
		trimmed := trim(object)
		return cluster.Key(object.GetNamespace(), object.GetName()), func(state *cluster.State, _ time.Time) { set(state, trimmed) }
	}
}

// essentialSources are those that Reflex cannot do without.
func (w *Watchers) essentialSources() []source {
	core := w.Client.CoreV1()
	return []source{
		newSource(cluster.KindNode, &v1.Node{}, core.Nodes(), record(cluster.NewNode, (*cluster.State).SetNode), (*cluster.State).DeleteNode),
		newSource(cluster.KindPod, &v1.Pod{}, core.Pods(all), w.trimPod, (*cluster.State).DeletePod),
	}
}

const all = metav1.NamespaceAll

func (w *Watchers) optionalSources() []source {
	core, apps, batch := w.Client.CoreV1(), w.Client.AppsV1(), w.Client.BatchV1()
	return []source{
		newSource(cluster.KindBudget, &policyv1.PodDisruptionBudget{}, w.Client.PolicyV1().PodDisruptionBudgets(all),
			record(cluster.NewBudget, (*cluster.State).SetBudget), (*cluster.State).DeleteBudget),
		newSource(cluster.KindNamespace, &v1.Namespace{}, core.Namespaces(),
			record(cluster.NewNamespace, (*cluster.State).SetNamespace), (*cluster.State).DeleteNamespace),
		newSource(cluster.KindClaim, &v1.PersistentVolumeClaim{}, core.PersistentVolumeClaims(all),
			record(cluster.NewClaim, (*cluster.State).SetClaim), (*cluster.State).DeleteClaim),
		newSource(cluster.KindVolume, &v1.PersistentVolume{}, core.PersistentVolumes(),
			record(cluster.NewVolume, (*cluster.State).SetVolume), (*cluster.State).DeleteVolume),
		newSource(cluster.KindCSINode, &storagev1.CSINode{}, w.Client.StorageV1().CSINodes(),
			record(cluster.NewAttachLimits, (*cluster.State).SetAttachLimits), (*cluster.State).DeleteAttachLimits),
		newSource(cluster.KindService, &v1.Service{}, core.Services(all),
			record(cluster.NewService, (*cluster.State).SetService), (*cluster.State).DeleteService),
		ownerSource(w, cluster.KindDeployment, &appsv1.Deployment{}, apps.Deployments(all)),
		ownerSource(w, cluster.KindReplicaSet, &appsv1.ReplicaSet{}, apps.ReplicaSets(all)),
		ownerSource(w, cluster.KindStatefulSet, &appsv1.StatefulSet{}, apps.StatefulSets(all)),
		ownerSource(w, cluster.KindDaemonSet, &appsv1.DaemonSet{}, apps.DaemonSets(all)),
		ownerSource(w, cluster.KindReplicationController, &v1.ReplicationController{}, core.ReplicationControllers(all)),
		ownerSource(w, cluster.KindJob, &batchv1.Job{}, batch.Jobs(all)),
		ownerSource(w, cluster.KindCronJob, &batchv1.CronJob{}, batch.CronJobs(all)),
	}
}

func (w *Watchers) trimPod(object *v1.Pod) (string, update) {
	pod := cluster.NewPod(object)
	return pod.Key, func(state *cluster.State, since time.Time) {
		w.followOwner(state, pod.Controller)
		state.SetPod(pod, since)
	}
}

func ownerSource[List runtime.Object](w *Watchers, kind cluster.Kind, example runtime.Object, client resource[List]) source {
	remove := func(state *cluster.State, key string) { state.DeleteOwner(cluster.NewRef(kind, key)) }
	trim := func(object runtime.Object) (string, update) {
		named := object.(metav1.Object)
		key, owner := cluster.Key(named.GetNamespace(), named.GetName()), cluster.NewOwner(kind, named)
		if owner == nil {
			return key, func(state *cluster.State, _ time.Time) { remove(state, key) }
		}
		return key, func(state *cluster.State, _ time.Time) {
			w.followOwner(state, owner.Parent)
			state.SetOwner(owner)
		}
	}
	src := newSource(kind, example, client, trim, remove)
	src.ownsPods = true
	return src
}
