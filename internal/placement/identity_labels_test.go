package placement_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/placement"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

// The store keeps identity labels out of its equivalence classes, and no answer may show that.
func TestAnIdentityLabelCountsLikeAnyOther(t *testing.T) {
	for seed := range uint64(120) {
		want := answersWithIndexLabel(seed, "example.com/index")
		got := answersWithIndexLabel(seed, appsv1.PodIndexLabel)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d (-ordinary label +identity label):\n%s", seed, diff)
		}
	}
}

// answersWithIndexLabel makes a random cluster whose pods have their index under the key, and asks about each pod.
func answersWithIndexLabel(seed uint64, key string) []string {
	random := rand.New(rand.NewPCG(seed, 0))
	apps := []string{"db", "queue", "cache"}
	selector := func() string {
		app := "app=" + Pick(random, apps...)
		index := fmt.Sprint(key, "=", random.IntN(3))
		return Pick(random, app, index, app+","+index)
	}
	term := func() v1.PodAffinityTerm { return Term(Pick(random, Zone, v1.LabelHostname), selector()) }
	budget := Budget("db", 1)
	budget.Spec.Selector = Selector(selector())
	service := &v1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: "one"}}
	service.Spec.Selector = Labels(selector())
	all := objects{budget, service}
	var keys []string
	for _, app := range apps {
		options := Some(random, 0.3,
			Near(Required, term()), Near(Required, term()), Near(50, term()), Avoiding(Required, term()), Avoiding(50, term()),
			Spreading(Zone, 1, selector()), Spreading(Zone, 1, selector(), Softly),
		)
		for index := range 3 {
			pod := Pod(fmt.Sprint(app, "-", index), Pick(random, "a", "b", "c"), append(options, OwnedBy("apps/v1", "StatefulSet", app))...)
			pod.Labels = Labels(fmt.Sprint("app=", app, ",", key, "=", index))
			all = append(all, pod)
			keys = append(keys, Namespace+"/"+pod.Name)
		}
	}

	store := storeOf(all...)
	var answers []string
	for pod := range store.PodsSelectedBy(store.PDB(Namespace + "/db")) {
		answers = append(answers, "the PDB selects "+pod.Key)
	}
	slices.Sort(answers)
	for _, podKey := range keys {
		pod := store.Pod(podKey)
		query := placement.Schedulers{}.NewQuery(store.Reader, pod)
		answers = append(answers, fmt.Sprint(podKey, " fits ", names(query.Landing().Feasible), " and scores ", query.Scores(store.Nodes())))
		setbacks := placement.Schedulers{}.Setbacks(store.Reader, pod, 0)
		for _, node := range store.Nodes() {
			answers = append(answers, fmt.Sprint(podKey, " has a setback on ", node.Name, ": ", setbacks.Any(node) != nil))
		}
	}
	return answers
}
