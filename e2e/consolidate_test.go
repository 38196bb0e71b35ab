package e2e

import (
	"maps"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/reflex-descheduler/reflex/e2e/internal/packing"
	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const emptiedTaint = "reflex.descheduler.io/emptied"

var consolidate = rule{"Consolidate", "settleTime: 0s"}

func TestAnIdleClusterIsPackedOntoOneNode(t *testing.T) {
	s := newScene(t, "a", "b", "c", "d")
	s.allowSteering()
	moved := []string{s.pod("one", "a"), s.pod("two", "b")}
	s.pods(2, "stay", "c")
	r := s.run(policyOf(consolidate), quickly)

	r.awaitMetric("reflex_consolidated_allocatable", model.LabelSet{"resource": "cpu"}, 12)
	s.awaitMoved("one", "a", "b", "d")
	s.awaitMoved("two", "a", "b", "d")
	s.awaitEvent("Consolidated", "Node", "a")
	s.wantEvicted(moved...)

	_, err := r.Terminate(t.Context())
	s.must(err)
	s.awaitTaints("c")
	s.run(policyOf(rule{name: "Consolidate"}), quickly).awaitMetric("reflex_consolidated_nodes", nil, 3)
	s.pod("needs-a-node", "a", rig.Requests("3900m", "1Gi"))
	s.awaitTaints("a")
	s.awaitTaints("b", emptiedTaint)
}

func TestANodeWithARunningJobIsNoDonor(t *testing.T) {
	s := newScene(t, "batch", "busy")
	s.allowSteering()
	s.pod("ballast", "busy", rig.Requests("2500m", "10Gi"))
	s.pod("web", "batch")
	cluster.Steer(s.namespace, "train", "batch")
	s.apply(`---
{apiVersion: batch/v1, kind: Job, metadata: {name: train, namespace: $NAMESPACE},
  spec: {template: {metadata: {labels: {app: train}}, spec: {restartPolicy: Never, containers: [{name: app, image: app}]}}}}`)
	s.kubectl("wait", "--namespace", s.namespace, "--for=jsonpath={.status.ready}=1", "job/train")
	r := s.run(policyOf(consolidate, taints), quickly)
	r.awaitLog("a Job's pod would lose its work")
	s.wantEvicted()
	s.awaitTaints("batch")

	s.retire("batch")
	s.evictions(2)
}

func TestConsolidationWorksUnderEachScheduler(t *testing.T) {
	c, err := packing.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Stop(); err != nil {
			t.Error(err)
		}
	})
	for _, scheduler := range packing.Schedulers {
		r, err := c.Run(t.Context(), packing.Case{Scheduler: scheduler, Seed: 1, Nodes: 8, Rule: "Consolidate", Quiet: time.Second})
		if err != nil {
			t.Fatal(err)
		}
		if r.After > r.LowerBound+1 || r.Pending > 0 || r.Fullest > float64(scheduler.Ceiling) || r.Freed != 8-r.After ||
			!maps.Equal(r.Taints, map[string]int{emptiedTaint: r.Freed}) {
			t.Errorf("under %s: %+v", scheduler.Name, r)
		}
	}
}
