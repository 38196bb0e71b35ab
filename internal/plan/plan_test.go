package plan_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/plan"
	"github.com/reflex-descheduler/reflex/internal/terminal"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
)

type objects = []runtime.Object

func taints(args, evictor string, top ...string) string {
	return sim.Policy("RemovePodsViolatingNodeTaints", args, "nodeFit: true, "+evictor, top...)
}

func newWorld(t *testing.T, policyText string, all objects) *plan.World {
	t.Helper()
	return worldOf(t, plan.Config{Policy: sim.Load(t, policyText)}, all)
}

func worldOf(t testing.TB, config plan.Config, all objects) *plan.World {
	t.Helper()
	config.TaintOwner = "test"
	config.Now = Epoch
	w := plan.NewWorld(config)
	for _, object := range all {
		w.Add(KindOf(object), object.DeepCopyObject())
	}
	if err := w.Complete(nil, 0); err != nil {
		t.Fatal(err)
	}
	return w
}

// summary has "pod>node" for a move, "pod:Reason" for a block and "pod~node" for a displaced pod.
func summary(t *testing.T, w *plan.World) string {
	t.Helper()
	p, err := w.Plan(t.Context(), func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for _, d := range p.Displaced {
		words = append(words, d.Pod+"~"+d.To)
	}
	for _, move := range p.Moves {
		words = append(words, move.Pod+">"+move.To)
	}
	for _, blocked := range p.Blocked {
		words = append(words, fmt.Sprint(blocked.Pod, ":", blocked.BlockedBy))
	}
	return strings.Join(words, " ")
}

func web(options ...PodOption) (pods objects) {
	for i := range 3 {
		pods = append(pods, Pod(fmt.Sprint("w", i), "a", append(options, Of("web"))...))
	}
	return pods
}

func TestAPlanGoesOnUntilTheClusterRests(t *testing.T) {
	justMet := Budget("web", 0)
	justMet.Status.CurrentHealthy, justMet.Status.DesiredHealthy = 1, 1
	retired := objects{Node("a", Taint("retire")), Node("b")}
	for name, tc := range map[string]struct {
		policy  string
		cluster objects
		want    string
	}{
		"pacing is waited out": {taints("", ""), web(), "w0>b w1>b w2>b"},
		"so is settleTime":     {taints("settleTime: 1h", ""), web(), "w0>b w1>b w2>b"},
		"and evictQPS":         {taints("", "evictQPS: 0.01"), web(), "w0>b w1>b w2>b"},
		"a surge is one move":  {taints("", "evictionPolicy: Surge"), append(web(), Deployment("web", 3)), "w0>b w1>b w2>b"},
		"room is spent":        {taints("", ""), web(Requests("cpu=1500m")), "w0>b w1>b w2:NoRoom"},
		"a limit is spent":     {taints("", "", "maxNoOfPodsToEvictTotal: 1"), web(), "w0>b w1:Limit w2:Limit"},
		"a PDB with no disruption left": {
			taints("", ""),
			append(web(), Budget("web", 0)),
			"w0:DisruptionBudget w1:DisruptionBudget w2:DisruptionBudget",
		},
		"a PDB recovers": {taints("", ""), append(web(), Budget("web", 1)), "w0>b w1>b w2>b"},
		"a Pending pod holds a PDB": {
			sim.Policy("RemovePodsViolatingNodeTaints", "", ""),
			append(web(Requests("cpu=9")), Budget("web", 1)),
			"w0> w1:DisruptionBudget w2:DisruptionBudget",
		},
		"a healed pod frees a PDB": {
			taints("", ""),
			objects{Pod("w0", "a", Of("web"), NotReady), Pod("w1", "a", Of("web")), justMet},
			"w0>b w1>b",
		},
		"a surge with no room waits": {
			sim.Policy("RemovePodsViolatingNodeTaints", "", "evictionPolicy: Surge"),
			objects{Pod("w0", "a", Of("web"), Requests("cpu=9")), Deployment("web", 1)},
			"w0:Surging",
		},
		"a balancer with nothing to do lets it end": {sim.Policy("RemoveDuplicates", "", ""), web(), ""},

		"no replacement grows old": {sim.Policy("PodLifeTime", "maxPodLifeTimeSeconds: 1", "evictQPS: 0.1"), web(), "w0>b w1>b w2>b"},
	} {
		if got := summary(t, newWorld(t, tc.policy, slices.Concat(retired, tc.cluster))); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestAPlanEmptiesNodes(t *testing.T) {
	w := newWorld(t, sim.Policy("Consolidate", "", ""), objects{
		Node("a"), Node("b"), Node("busy"),
		Pod("ballast", "busy", Requests("cpu=2,memory=9Gi")), Pod("a1", "a"), Pod("b1", "b", Requests("cpu=1")),
	})
	if got, want := summary(t, w), "b1>busy a1>busy"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALoadReadingIsTakenToLast(t *testing.T) {
	policy := sim.Policy("LowNodeLoad", "highThresholds: {cpu: 75}, steering: true", "")
	w := newWorld(t, policy, append(web(), Node("a"), Node("b"), Pod("ballast", "b")))
	spec := w.Engine.LoadPollSpecs()[0]
	w.Engine.Update(func(store *cluster.Store) {
		readings := map[string]cluster.Reading{"a": {Values: []float64{90}}, "b": {Values: []float64{10}}}
		spec.Judge(readings)
		store.SetLoad(spec.Name, readings)
	})
	if _, err := w.ApplyWhatIf(plan.WhatIf{AddNodesLike: []string{"b"}}); err != nil {
		t.Fatal(err)
	}
	if got, want := summary(t, w), "w0>b-new-1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWhatIfs(t *testing.T) {
	all := objects{
		Node("a", NodeLabels("disk=ssd")), Node("b"), Node("c", NodeLabels("disk=ssd"), Taint("repair")),
		Pod("db", "a", Selecting("disk=ssd"), Requests("cpu=2")),
		Pod("agent", "a", OwnedBy("apps/v1", "DaemonSet", "agent"), Tolerating("retire")),
	}
	const retire = "a=retire=now:NoSchedule"
	for _, tc := range []struct {
		whatIf plan.WhatIf
		want   string
	}{
		{plan.WhatIf{}, ""},
		{plan.WhatIf{Taints: []string{retire}}, "db:NoRoom"},
		{plan.WhatIf{Taints: []string{retire, "c=repair-"}}, "db>c"},
		{plan.WhatIf{Taints: []string{retire}, Labels: []string{"b=disk=ssd"}}, "db>b"},
		{plan.WhatIf{Taints: []string{retire}, AddNodesLike: []string{"a"}}, "db>a-new-1"},
		{plan.WhatIf{RemoveNodes: []string{"a"}}, "db~"},
		{plan.WhatIf{RemoveNodes: []string{"a"}, AddNodesLike: []string{"a", "a"}, Labels: []string{"a-new-1=disk-"}}, "db~a-new-2"},
		{plan.WhatIf{Taints: []string{"z=k:NoSchedule"}}, `there is no node "z"`},
		{plan.WhatIf{Taints: []string{"a=k=v"}}, "write NODE=key=value:Effect"},
		{plan.WhatIf{Taints: []string{"a=k-"}}, `has no taint "k"`},
		{plan.WhatIf{Labels: []string{"a=disk"}}, "write NODE=key=value"},
		{plan.WhatIf{Labels: []string{"a=no good=1"}}, "is not valid"},
	} {
		w := newWorld(t, taints("", ""), all)
		if _, err := w.ApplyWhatIf(tc.whatIf); err != nil {
			if tc.want == "" || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("%+v: got %v, want %q", tc.whatIf, err, tc.want)
			}
		} else if got := summary(t, w); got != tc.want {
			t.Errorf("%+v: got %q, want %q", tc.whatIf, got, tc.want)
		}
	}
}

func TestAWhatIfReachesPDBsAndPendingPods(t *testing.T) {
	large := []PodOption{Of("web"), Requests("cpu=3")}
	all := objects{
		Node("a"), Node("b"), Node("small", Allocatable("cpu=1")),
		Pod("w0", "a", large...), Pod("w1", "b", large...), Budget("web", 1),
	}
	for want, added := range map[string][]string{"w0~ w1:DisruptionBudget": nil, "w0~a-new-1 w1>a-new-2": {"a", "a"}} {
		w := newWorld(t, sim.Policy("RemovePodsViolatingNodeTaints", "", ""), all)
		_, err := w.ApplyWhatIf(plan.WhatIf{AddNodesLike: added, Taints: []string{"b=retire:NoSchedule"}, RemoveNodes: []string{"a"}})
		if got := summary(t, w); got != want || err != nil {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}

	w := newWorld(t, taints("", ""), append(all, Pod("waiting", "", large...)))
	if _, err := w.ApplyWhatIf(plan.WhatIf{AddNodesLike: []string{"a"}}); err != nil {
		t.Fatal(err)
	}
	if p, err := w.Plan(t.Context(), func(int) {}); err != nil || p.Nodes[1].Name != "a-new-1" || p.Nodes[1].After.Pods != 1 {
		t.Errorf("the new node is left empty: %+v, %v", p, err)
	}
}

func TestGapsNameOnlyWhatThePodsNeed(t *testing.T) {
	gaps := strings.Join(newWorld(t, taints("", ""), append(web(), Node("a"), Budget("web", 1))).Gaps(), "\n")
	for kind, named := range map[string]bool{
		"Deployment":          true,
		"Namespace":           true,
		"PodDisruptionBudget": false,
		"PersistentVolume":    false,
		"Job":                 false,
	} {
		if strings.Contains(gaps, kind) != named {
			t.Errorf("whether %s is named should be %v in:\n%s", kind, named, gaps)
		}
	}
}

func TestExplanations(t *testing.T) {
	all := append(web(),
		Node("a", Taint("retire")), Node("b"),
		Pod("guarded", "a"), Budget("guarded", 0),
		Pod("bare", "b", Bare), Pod("huge", "", Requests("cpu=9")),
		Node("c", Cordoned, Taint("node.kubernetes.io/unschedulable")), Pod("cordoned", "c"))
	for pod, wants := range map[string][]string{
		"w0":       {"moves it to b: node a has taint retire"},
		"w2":       {"Waits first:  Paced"},
		"guarded":  {"Blocked by:  DisruptionBudget", "loosen the PodDisruptionBudget", "land now\n  b\n"},
		"bare":     {"If picked:   Protected", "nothing would replace it"},
		"huge":     {"it has no node yet", "0/3 nodes fit"},
		"cordoned": {"it stays; RemovePodsViolatingNodeTaints leaves it", "not in includedSystemTaints"},
		"": {
			"Node a: Ready; taints: retire",
			"default/guarded  RemovePodsViolatingNodeTaints is blocked by DisruptionBudget",
			"4 → 1",
		},
	} {
		var text bytes.Buffer
		var explanation interface{ Print(*terminal.Printer) }
		var err error
		if w := newWorld(t, taints("", ""), all); pod == "" {
			explanation, err = w.ExplainNode(t.Context(), "a", func(int) {})
		} else {
			explanation, err = w.ExplainPod(t.Context(), Namespace, pod, func(int) {})
		}
		if err != nil {
			t.Fatal(err)
		}
		explanation.Print(terminal.NewPrinter(&text))
		for _, want := range wants {
			if !strings.Contains(text.String(), want) {
				t.Errorf("%q is not in:\n%s", want, &text)
			}
		}
	}
}

func TestAPodThatABalancerPassesOverIsToldOfTheBlock(t *testing.T) {
	all := objects{Node("a"), Node("b"), Budget("web", 0)}
	for _, pod := range Replicas("web", 6, "a") {
		all = append(all, pod)
	}
	explanation, err := newWorld(t, sim.Policy("RemoveDuplicates", "", ""), all).ExplainNode(t.Context(), "a", func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	passedOver := 0
	for _, pod := range explanation.Pods {
		verdict := pod.Verdicts[0]
		if verdict.Finding == plan.IsBlocked {
			continue
		}
		passedOver++
		if !strings.Contains(verdict.Reason, "is blocked by DisruptionBudget") {
			t.Errorf("%s: %v", pod.Pod, verdict)
		}
	}
	if passedOver != 4 {
		t.Errorf("%d pods were passed over, want 4", passedOver)
	}
}

func TestAPlanSpendsRetriesAndQuota(t *testing.T) {
	retired := objects{Node("a", Taint("retire")), Node("b")}
	train := objects{Pod("t0", "a", OfJob("train")), Pod("t1", "a", OfJob("train")), Pod("t2", "a", OfJob("train"))}
	largerDefault := LimitRange(v1.LimitRangeItem{
		Type:           v1.LimitTypeContainer,
		DefaultRequest: v1.ResourceList{v1.ResourceMemory: resource.MustParse("300Mi")},
	})
	for name, tc := range map[string]struct {
		cluster objects
		want    string
	}{
		"a Job has one retry": {
			slices.Concat(train, objects{Job("train", 1)}), "t0>b t1:WouldLoseWork t2:WouldLoseWork",
		},
		"a Job ignores evictions": {
			slices.Concat(train, objects{Job("train", 1, OnDisruption(batchv1.PodFailurePolicyActionIgnore))}), "t0>b t1>b t2>b",
		},
		"the replacements fill a quota": {
			slices.Concat(web(Requests("cpu=100m")), objects{largerDefault, Quota("requests.memory=400Mi", "requests.memory=0")}),
			"w0>b w1:NoReplacement w2:NoReplacement",
		},
		"each victim frees a full quota": {
			slices.Concat(web(), objects{Quota("pods=3", "pods=3")}), "w0>b w1>b w2>b",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := summary(t, newWorld(t, taints("", ""), slices.Concat(retired, tc.cluster)))
			if got != tc.want {
				t.Errorf("the plan is %q, want %q", got, tc.want)
			}
		})
	}
}
