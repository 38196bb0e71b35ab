package watchers

import (
	"os"
	"reflect"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

// Every field is filled, so this fails once a record reads one that cluster.PrunedFields names.
func TestPruningChangesNoRecord(t *testing.T) {
	ownerOf := func(kind cluster.Kind) func(object) *cluster.Owner {
		return func(o object) *cluster.Owner { return cluster.NewOwner(kind, o) }
	}
	wantSameRecords[v1.Pod](t, cluster.KindPod, func(o object) *cluster.Pod { return cluster.NewPod(o.(*v1.Pod)) })
	wantSameRecords[v1.Node](t, cluster.KindNode, func(o object) *cluster.Node { return cluster.NewNode(o.(*v1.Node)) })
	wantSameRecords[appsv1.Deployment](t, cluster.KindDeployment, ownerOf(cluster.KindDeployment))
	wantSameRecords[appsv1.ReplicaSet](t, cluster.KindReplicaSet, ownerOf(cluster.KindReplicaSet))
	wantSameRecords[batchv1.Job](t, cluster.KindJob, ownerOf(cluster.KindJob))
}

// Each variant has to be told from the pod before it, whose decoded parts are still at hand.
func TestPodsThatShareDecodedPartsKeepTheirDifferences(t *testing.T) {
	managedBy := func(manager, fields string) func(*v1.Pod) {
		return func(pod *v1.Pod) {
			pod.ManagedFields = append(pod.ManagedFields, metav1.ManagedFieldsEntry{Manager: manager, FieldsV1: metav1.NewFieldsV1(fields)})
		}
	}
	variants := map[string]func(*v1.Pod){
		"another request": func(pod *v1.Pod) { pod.Spec.Containers[0].Resources.Requests[v1.ResourceCPU] = resource.MustParse("7") },
		"a resize": func(pod *v1.Pod) {
			pod.Status.ContainerStatuses[0].AllocatedResources[v1.ResourceCPU] = resource.MustParse("7")
		},
		"a device class": func(pod *v1.Pod) { pod.Spec.Containers[0].Resources.Requests[deviceClass] = resource.MustParse("1") },
		"a toleration":   func(pod *v1.Pod) { pod.Spec.Tolerations = append(pod.Spec.Tolerations, v1.Toleration{Key: "other"}) },
		"an emptyDir":    build.Mounting(v1.VolumeSource{EmptyDir: &v1.EmptyDirVolumeSource{}}),
		"a label":        func(pod *v1.Pod) { pod.Labels["tier"] = "other" },
		"no owner":       func(pod *v1.Pod) { pod.OwnerReferences = nil },
		"no status":      func(pod *v1.Pod) { pod.Status = v1.PodStatus{} },
		"a given node":   managedBy("operator", `{"f:spec":{"f:nodeName":{}}}`),
		"a move request": func(pod *v1.Pod) {
			pod.Annotations[cluster.MoveAnnotation] = "now"
			managedBy("kubectl", `{"f:metadata":{"f:annotations":{"f:`+cluster.MoveAnnotation+`":{}}}}`)(pod)
		},
	}
	decoder := newPodDecoder()
	for name, change := range variants {
		original := realisticPod(t)
		variant := realisticPod(t)
		change(variant)
		if reflect.DeepEqual(cluster.NewPod(original), cluster.NewPod(variant)) {
			t.Errorf("%s makes no difference to the record", name)
		}
		for _, pod := range []*v1.Pod{original, variant, variant, original} {
			decoded, err := decoder.decode(marshal(pod))
			if err != nil {
				t.Fatal(err)
			}
			got, want := cluster.NewPod(decoded.(*v1.Pod)), cluster.NewPod(pod)
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s: the decoded pod gives %+v, and the pod itself %+v", name, got, want)
			}
		}
	}
}

const deviceClass = v1.ResourceName(resourcev1.ResourceDeviceClassPrefix + "gpu")

func TestAPodWithAnyByteChangedIsDecodedOrRefused(t *testing.T) {
	message := marshal(realisticPod(t))
	decoder := newPodDecoder()
	refused := 0
	for i := range message {
		corrupt := slices.Clone(message)
		corrupt[i] ^= 0x82
		_, err := decoder.decode(corrupt)
		if err != nil {
			refused++
		}
	}
	if refused == 0 {
		t.Error("no corrupt pod was refused")
	}
}

func realisticPod(tb testing.TB) *v1.Pod {
	tb.Helper()
	source, err := os.ReadFile("testdata/pod.yaml")
	if err != nil {
		tb.Fatal(err)
	}
	pod := &v1.Pod{}
	err = yaml.UnmarshalStrict(source, pod)
	if err != nil {
		tb.Fatal(err)
	}
	return pod
}

// wholeDecoder prunes nothing.
type wholeDecoder struct{ spec kindSpec }

func newWholeDecoder(spec kindSpec) objectDecoder { return wholeDecoder{spec} }

func (d wholeDecoder) decode(message []byte) (object, error) {
	obj := d.spec.newObject()
	return obj, obj.Unmarshal(message)
}

func wantSameRecords[T, Record any, Object pointerTo[T]](t *testing.T, kind cluster.Kind, record func(object) Record) {
	t.Helper()
	filler := randfill.NewWithSeed(1).NilChance(0.1).NumElements(1, 2).Funcs(func(q *resource.Quantity, c randfill.Continue) {
		*q = *resource.NewQuantity(c.Int63n(1000), resource.DecimalSI)
	})
	spec := kindSpec{kind: kind, newObject: newObject[T, Object]}
	decoders := []objectDecoder{newObjectDecoder(spec), newWholeDecoder(spec)}
	somethingWasPruned := false
	for range 50 {
		random := Object(new(T))
		filler.Fill(random)
		message, err := any(random).(interface{ Marshal() ([]byte, error) }).Marshal()
		if err != nil {
			t.Fatal(err)
		}
		var objects [2]object
		for i, decoder := range decoders {
			objects[i], err = decoder.decode(message)
			if err != nil {
				t.Fatal(err)
			}
		}
		pruned, whole := record(objects[0]), record(objects[1])
		if !reflect.DeepEqual(pruned, whole) {
			t.Fatalf("a pruned %s gives %+v, and a whole one %+v", kind, pruned, whole)
		}
		somethingWasPruned = somethingWasPruned || !reflect.DeepEqual(objects[0], objects[1])
	}
	if !somethingWasPruned {
		t.Errorf("nothing was taken out of any %s", kind)
	}
}
