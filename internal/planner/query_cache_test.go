package planner

import "testing"

func TestAModelKeepsTheQueriesOfItsFirstAndLatestPods(t *testing.T) {
	var cache queryCache
	records := make([]podRecord, 3*keptQueries)
	for i := range records {
		cache.put(&records[i], &podQueries{})
	}
	for i := range records {
		want := i < keptQueries || i >= len(records)-recycledQueries
		if got := records[i].queries != nil; got != want {
			t.Fatalf("pod %d has its queries: %t, want %t", i, got, want)
		}
	}
}
