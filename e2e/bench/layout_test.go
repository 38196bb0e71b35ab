package main

import (
	"slices"
	"testing"
)

func TestTheLayoutIsAtRestAndHoldsOnlyItsPool(t *testing.T) {
	type counts struct{ held, ownLabels, largest int }
	for l, want := range map[layout]counts{
		{50, 1500}:     {510, 300, 300},
		{500, 15000}:   {5010, 3000, 2000},
		{500, 25000}:   {5050, 5000, 2000},
		{5000, 150000}: {5010, 30000, 2000},
	} {
		if err := l.validate(); err != nil {
			t.Fatal(err)
		}
		pods := make([]int, l.nodes)
		var got counts
		for i := range l.workloadCount() {
			w := l.workload(i)
			checkSpread(t, l, w)
			got.largest = max(got.largest, len(w.nodes))
			if w.untoleratedKey == heldKey {
				got.held += len(w.nodes)
			}
			if w.ownLabels {
				got.ownLabels += len(w.nodes)
			}
			for _, node := range w.nodes {
				pods[node]++
				if (w.untoleratedKey == heldKey) != (node < l.heldNodes()) {
					t.Fatalf("%+v: %s is on node %d", l, w.name, node)
				}
			}
		}
		// With a victim on top, any other number would trigger EvenPodCount.
		for node, count := range pods {
			if count != l.podsPerNode() {
				t.Errorf("%+v: node %d has %d pods", l, node, count)
			}
		}
		if got != want {
			t.Errorf("%+v has %+v, want %+v", l, got, want)
		}
	}
}

// checkSpread fails if RemoveDuplicates or the topology spread rule would move one of the workload's pods.
func checkSpread(t *testing.T, l layout, w workload) {
	t.Helper()
	free := l.nodes - l.heldNodes()
	share := (len(w.nodes) + free - 1) / free
	onNode := map[int]int{}
	inZone := make([]int, zones)
	for _, node := range w.nodes {
		onNode[node]++
		inZone[node%zones]++
		if onNode[node] > share {
			t.Fatalf("%+v: %s has more than %d pods on node %d", l, w.name, share, node)
		}
	}
	if slices.Max(inZone)-slices.Min(inZone) > maxSkew {
		t.Fatalf("%+v: %s has %v pods in the zones", l, w.name, inZone)
	}
}
