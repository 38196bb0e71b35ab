package placement_test

import (
	"testing"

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
