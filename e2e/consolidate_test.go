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

func TestOnePassWaitsForTheSettleTimeAndEmptiesANode(t *testing.T) {
	s := newScene(t, "sparse", "busy")
	s.allowSteering()
	s.pod("ballast", "busy", rig.Requests("2500m", "10Gi"))
	moved := s.pods(2, "web", "sparse")

	s.start(rig.Launch{Args: []string{"run", "--once", quickly}, Policy: policyOf(rule{"Consolidate", "settleTime: 500ms"})}).wantExit(0)

	s.wantEvicted(moved...)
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

func TestTheDearNodeIsFreedAsThePlanSaid(t *testing.T) {
	s := newScene(t, "a", "b", "dear")
	s.allowSteering()
	s.kubectl("annotate", "nodes", "a", "b", "reflex.descheduler.io/hourly-price=0.1")
	s.kubectl("annotate", "nodes", "dear", "reflex.descheduler.io/hourly-price=1")
	fixed := rig.PodAnnotation(rig.EvictAnnotation, "false")
	s.pod("fixed-a", "a", rig.Requests("1", "1Gi"), fixed)
	s.pod("fixed-b", "b", rig.Requests("2", "1Gi"), fixed)
	small := s.pod("small", "a", rig.Requests("1", "1Gi"))
	big := s.pod("big", "dear", rig.Requests("3", "1Gi"))
	policy := policyOf(rule{"Consolidate", "settleTime: 0s, threshold: 100, ceiling: 100"})

	planned := s.asAdmin("plan", s.flagFile("policy-config-file", policy))
	s.wantOutput(planned, 0, "2 moves", small, big, "1 of 3 nodes freed, which saves 1.00 an hour")
	s.run(policy, quickly).awaitMetric("reflex_freed_hourly_price_total", nil, 1)
	s.awaitMoved("small", "a", "dear")
	s.awaitMoved("big", "b", "dear")
	s.wantEvicted(small, big)
	s.awaitTaints("a")
	s.awaitTaints("b")
}

func TestPodsAreSteeredToTheCheaperTier(t *testing.T) {
	s := newScene(t)
	s.allowSteering()
	s.addNode("dear", rig.Label("tier", "dear"))
	s.addNode("idle", rig.Label("tier", "dear"))
	s.addNode("cheap", rig.Label("tier", "cheap"))
	s.pod("ballast", "cheap", rig.Requests("2", "8Gi"))
	moved := s.pods(2, "web", "dear")
	const tiers = "evictionOrder: [{name: dear, nodeSelector: {matchLabels: {tier: dear}}}, " +
		"{name: cheap, nodeSelector: {matchLabels: {tier: cheap}}}]"
	s.run(policyOf(rule{"CustomPriority", tiers}), quickly)

	s.awaitMoved("web0", "dear", "idle")
	s.awaitMoved("web1", "dear", "idle")
	s.wantEvicted(moved...)
	s.awaitTaints("dear")
	s.awaitTaints("idle")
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
		testCase := packing.Case{Scheduler: scheduler, Seed: 1, Nodes: 8, Rule: "Consolidate", Quiet: time.Second, MustPack: true}
		r, err := c.Run(t.Context(), testCase)
		if err != nil {
			t.Fatal(err)
		}
		if r.After > r.LowerBound+1 || r.Pending > 0 || r.Fullest > float64(scheduler.Ceiling) || r.Freed != 8-r.After ||
			!maps.Equal(r.Taints, map[string]int{emptiedTaint: r.Freed}) {
			t.Errorf("under %s: %+v", scheduler.Name, r)
		}
	}
}
