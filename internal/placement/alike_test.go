package placement_test

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/placement"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
)

func TestPodsOfTwoWorkloadsFitAlikeUnlessTheirLabelsMatter(t *testing.T) {
	both := func(options ...PodOption) []runtime.Object {
		return []runtime.Object{Pod("p", "", options...), Pod("q", "", options...)}
	}
	hardDefaults := placement.DefaultProfile()
	hardDefaults.DefaultSpreads[0].WhenUnsatisfiable = v1.DoNotSchedule
	for name, tc := range map[string]struct {
		objects []runtime.Object
		profile *placement.Profile
		want    bool
	}{
		"the same requests":     {objects: both(Requests("cpu=1")), want: true},
		"a soft spread":         {objects: both(Spreading(Zone, 1, "app=p", Softly)), want: true},
		"other requests":        {objects: []runtime.Object{Pod("p", "", Requests("cpu=1")), Pod("q", "", Requests("cpu=2"))}},
		"a hard spread":         {objects: both(Spreading(Zone, 1, "app=p"))},
		"a hard default spread": {objects: both(), profile: hardDefaults},
		"their own terms":       {objects: both(Avoiding(Required, Term(Host, "app=web")))},
		"another pod's term":    {objects: append(both(), Pod("web", "a", Avoiding(Required, Term(Host, "app=q"))))},
	} {
		store := storeOf(tc.objects...)
		var schedulers placement.Schedulers
		if tc.profile != nil {
			schedulers.Profiles = map[string]*placement.Profile{v1.DefaultSchedulerName: tc.profile}
		}
		if got := schedulers.FitAlike(store.Reader, store.Pod("default/p"), store.Pod("default/q")); got != tc.want {
			t.Errorf("%s: the pods fit alike: %t, want %t", name, got, tc.want)
		}
	}
}

func TestPodsOfAStatefulSetFitAlikeUnlessSomethingTellsThemApart(t *testing.T) {
	const first = appsv1.PodIndexLabel + "=0"
	byIndex := func(constraint *v1.TopologySpreadConstraint) {
		constraint.MatchLabelKeys = []string{appsv1.PodIndexLabel}
	}
	plain := Priority(0)
	for name, tc := range map[string]struct {
		own, neighbour PodOption
		want           bool
	}{
		"a hard spread":                   {Spreading(Zone, 1, "app=db"), plain, true},
		"their own term":                  {Avoiding(Required, Term(Host, "app=db")), plain, true},
		"another pod's term":              {plain, Avoiding(Required, Term(Host, "app=db")), true},
		"a spread over the first":         {Spreading(Zone, 1, first), plain, false},
		"a spread by index":               {Spreading(Zone, 1, "app=db", byIndex), plain, false},
		"their own term on the first":     {Avoiding(Required, Term(Host, first)), plain, false},
		"another pod's term on the first": {plain, Avoiding(Required, Term(Host, first)), false},
	} {
		store := storeOf(
			Pod("db-0", "", Of("db"), PodLabels(first), tc.own),
			Pod("db-1", "", Of("db"), PodLabels(appsv1.PodIndexLabel+"=1"), tc.own),
			Pod("web", "a", tc.neighbour),
		)
		got := placement.Schedulers{}.FitAlike(store.Reader, store.Pod("default/db-1"), store.Pod("default/db-0"))
		if got != tc.want {
			t.Errorf("%s: the pods fit alike: %t, want %t", name, got, tc.want)
		}
	}
}
