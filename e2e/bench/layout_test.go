package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEachTrialNodeHasOnlyItsVictimToLose(t *testing.T) {
	for _, l := range []layout{{nodes: 9, pods: 90, trials: 1}, {nodes: 100, pods: 3000, trials: 30}, {nodes: 1000, pods: 30000, trials: 30}} {
		if err := l.validate(); err != nil {
			t.Fatal(err)
		}
		type taint struct{ key, node string }
		intolerant := map[taint][]string{}
		for i := range l.workloadCount() {
			w := l.workload(i)
			for replica, node := range w.nodes {
				at := taint{w.fears, nodeName(node)}
				intolerant[at] = append(intolerant[at], w.podName(replica))
			}
		}
		for i := range l.trialCount() {
			trial := l.trial(i)
			if diff := cmp.Diff([]string{trial.victim}, intolerant[taint{trial.key, trial.node}]); diff != "" {
				t.Errorf("%+v, trial %d (-want +got):\n%s", l, i, diff)
			}
		}
	}
}
