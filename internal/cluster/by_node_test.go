package cluster_test

import (
	"fmt"
	"slices"
	"testing"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

func TestAClassYieldsItsPodsByNode(t *testing.T) {
	counts := []int{1, 2, 3, 4, 5, 1, 8, 9, 17, 1, 6}
	class := &cluster.EquivalenceClass{}
	for i, count := range counts {
		pod := &cluster.Pod{Node: fmt.Sprintf("n%02d", i)}
		class.Pods = append(class.Pods, slices.Repeat([]*cluster.Pod{pod}, count)...)
	}
	var got []int
	for _, pods := range class.ByNode() {
		got = append(got, len(pods))
	}
	if !slices.Equal(got, counts) {
		t.Errorf("the nodes have %v pods, want %v", got, counts)
	}
}

func TestArrivalsFollowTheirDestination(t *testing.T) {
	store := cluster.NewStore(clocktesting.NewFakeClock(build.Epoch))
	shiftTo := func(node string) *cluster.LoadShift { return &cluster.LoadShift{Series: "load", From: "hot", To: node} }
	redirected, cancelled, toA, toC, toB := shiftTo("c"), shiftTo("b"), shiftTo("a"), shiftTo("c"), shiftTo("b")
	for _, shift := range []*cluster.LoadShift{redirected, cancelled, toA, toC, toB} {
		store.Assume().AddShift(shift)
	}
	alsoToA := shiftTo("a")
	store.Assume().ReplaceShift(redirected, alsoToA)
	store.Assume().RemoveShift(cancelled)
	store.Assume().ReplaceShift(cancelled, shiftTo("d"))
	for node, want := range map[string][]*cluster.LoadShift{"a": {toA, alsoToA}, "b": {toB}, "c": {toC}, "d": nil} {
		if got := store.LoadSeries("load").ArrivalsOn(node); !slices.Equal(got, want) {
			t.Errorf("node %s has the arrivals %v, want %v", node, got, want)
		}
	}
}
