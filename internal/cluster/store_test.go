package cluster_test

import (
	"maps"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

func newStore(objects ...runtime.Object) *cluster.Store {
	store := cluster.NewStore(clocktesting.NewFakeClock(Epoch))
	store.SetRestartHistory(time.Hour)
	for _, object := range objects {
		Store(store, object, Epoch)
	}
	store.TakeChanges()
	return store
}

func TestChangesAreNamed(t *testing.T) {
	heartbeat := func(node *v1.Node) { node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(Epoch) }
	const vacated = cluster.PlacementChanged | cluster.RoomFreed | cluster.WorkloadChanged
	recreated := func(pod *v1.Pod) { pod.UID = "another" }
	for name, tc := range map[string]struct {
		update runtime.Object
		want   cluster.ChangeKind
	}{
		"heartbeat":           {Node("a", heartbeat), 0},
		"taint":               {Node("a", Taint("retire")), cluster.NodeTaintsChanged},
		"label":               {Node("a", NodeLabels("disk=ssd")), cluster.NodeLabelsChanged},
		"cordon":              {Node("a", Cordoned), cluster.NodeTaintsChanged | cluster.NodeCapacityChanged},
		"readiness":           {Node("a", NodeNotReady), cluster.NodeReadinessChanged},
		"allocatable":         {Node("a", Allocatable("example.com/gpu=1")), cluster.NodeCapacityChanged},
		"unread annotation":   {Pod("web", "a", Annotated("note", "x")), 0},
		"restart":             {Pod("web", "a", Restarts(1)), cluster.PodRestarted},
		"finished":            {Pod("web", "a", Phase(v1.PodSucceeded)), cluster.PodChanged | vacated},
		"recreated":           {Pod("web", "a", recreated), cluster.PodRemoved | cluster.PodAdded | vacated},
		"Deployment's status": {Deployment("web", 1), 0},
		"scaled":              {Deployment("web", 2), cluster.WorkloadChanged | cluster.OwnerChanged},
	} {
		t.Run(name, func(t *testing.T) {
			store := newStore(Node("a"), Pod("web", "a"), Deployment("web", 1))
			Store(store, tc.update, Epoch)
			var got cluster.ChangeKind
			for _, change := range store.TakeChanges() {
				got |= change.Kind
			}
			if got != tc.want {
				t.Errorf("got kinds %b, want %b", got, tc.want)
			}
		})
	}
}

func TestReplicasShareTheirRecords(t *testing.T) {
	daemon := func(node string) *cluster.Pod {
		return cluster.NewPod(Pod("agent-"+node, node, Of("agent"), Annotated("cni.example/ip", node), func(pod *v1.Pod) {
			pod.Spec.Volumes = []v1.Volume{{Name: "token-" + node}}
			pod.Spec.Affinity = &v1.Affinity{NodeAffinity: &v1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &v1.NodeSelector{
				NodeSelectorTerms: []v1.NodeSelectorTerm{{MatchFields: []v1.NodeSelectorRequirement{
					{Key: "metadata.name", Operator: v1.NodeSelectorOpIn, Values: []string{node}},
				}}},
			}}}
		}))
	}
	a, b := daemon("a"), daemon("b")
	if a.SharedMeta != b.SharedMeta || a.Template != b.Template {
		t.Error("two replicas have records of their own")
	}
	if a.NamedNode != "a" || b.NamedNode != "b" {
		t.Errorf("the named nodes are %q and %q", a.NamedNode, b.NamedNode)
	}
}

func TestAPodMayArriveBeforeItsNodeAndOutliveIt(t *testing.T) {
	store := newStore(Pod("web", "a"))
	if store.Node("a") != nil || len(store.Nodes()) != 0 {
		t.Fatal("a pod has made a node")
	}
	Store(store, Node("a"), Epoch)
	Remove(store, Node("a"))
	Store(store, Node("a"), Epoch)
	if got := store.Node("a").Requested.Requests.CPU; got != 100 {
		t.Errorf("the node has %dm requested, want 100m", got)
	}
}

func TestCancelUndoesAssume(t *testing.T) {
	store := newStore(Node("a"), Node("b"), Budget("web", 1), Pod("web", "a", Requests("cpu=1,example.com/gpu=1")))
	tracker := moves.NewTracker(store, clocktesting.NewFakeClock(Epoch))
	pod := store.Pod("default/web")
	type snapshot struct {
		OnA, OnB         cluster.Resources
		Leaving          bool
		Slots, Allowance int
	}
	take := func() snapshot {
		// The copies keep a later change to a map of extended resources from showing in an earlier snapshot.
		var onA, onB cluster.Resources
		onA.Add(&store.Node("a").Requested.Requests, 1)
		onB.Add(&store.Node("b").Requested.Requests, 1)
		return snapshot{
			OnA:       onA,
			OnB:       onB,
			Leaving:   store.Pod(pod.Key).Leaving(),
			Slots:     len(tracker.OfWorkload(store.Workload(pod))),
			Allowance: tracker.DisruptionsAllowed(store.PDBs(pod)[0]),
		}
	}
	before := take()

	move := &moves.Move{Victim: pod, Destination: moves.Destination{To: "b", ExpectsReplacement: true}, PDB: "default/web"}
	tracker.Assume(move)
	// The victim keeps its room until it is deleted.
	want := snapshot{
		OnA:       before.OnA,
		OnB:       cluster.Resources{CPU: 1000, Extended: map[v1.ResourceName]int64{"example.com/gpu": 1}},
		Leaving:   true,
		Slots:     1,
		Allowance: 0,
	}
	if diff := cmp.Diff(want, take()); diff != "" {
		t.Errorf("after Assume (-want +got):\n%s", diff)
	}
	tracker.Cancel(move)
	if diff := cmp.Diff(before, take()); diff != "" {
		t.Errorf("after Cancel (-want +got):\n%s", diff)
	}
}

// Stored back-offs contain a digest, and would be lifted by an upgrade if it changed.
func TestATemplatesDigestIsTheReleasedOne(t *testing.T) {
	pod := cluster.NewPod(Pod("web", "a", Tolerating("retire"), Sidecar("cpu=1"), RunningOnce, Limits("cpu=1")))
	if got := pod.Digest(); got != 0x59bac3cc {
		t.Errorf("the digest is %#x", got)
	}
}

func TestStatefulSetPodsShareAllButTheirIdentityLabels(t *testing.T) {
	member := func(index string) *cluster.Pod {
		pod := Pod("db-"+index, "a", Of("db"))
		pod.Labels[appsv1.StatefulSetPodNameLabel] = pod.Name
		pod.Labels[appsv1.PodIndexLabel] = index
		record := cluster.NewPod(pod)
		if got := maps.Collect(record.Labels.All()); !maps.Equal(got, pod.Labels) {
			t.Errorf("the record of %s has the labels %v, want %v", pod.Name, got, pod.Labels)
		}
		return record
	}
	first, second := member("0"), member("1")
	if first.ReplicaMeta != second.ReplicaMeta {
		t.Error("two members do not share their ReplicaMeta")
	}
	if first.Interchangeable(second) || !first.Interchangeable(member("0")) {
		t.Error("a member must be interchangeable with a later version of itself, and with no other member")
	}
	selector := labels.SelectorFromSet(labels.Set{appsv1.PodIndexLabel: "1"})
	if selector.Matches(first.Labels) || !selector.Matches(second.Labels) {
		t.Errorf("%v does not select just the second member", selector)
	}
}
