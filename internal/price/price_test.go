package price_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/price"
	"github.com/reflex-descheduler/reflex/internal/rule"
	. "github.com/reflex-descheduler/reflex/internal/testing/build"
	"github.com/reflex-descheduler/reflex/internal/testing/sim"
	"github.com/reflex-descheduler/reflex/reactors"
)

// stockEstimate is the estimate for a node of the builder's size: 4 cores and 16 GiB.
const stockEstimate = 0.192

var large = NodeLabels(v1.LabelInstanceTypeStable + "=large")

type market struct {
	*cluster.Store
	clock *clocktesting.FakeClock
}

func newMarket(nodes ...*v1.Node) market {
	clock := clocktesting.NewFakeClock(Epoch)
	m := market{Store: cluster.NewStore(clock), clock: clock}
	for _, node := range nodes {
		m.SetNode(cluster.NewNode(node))
	}
	m.TakeChanges()
	return m
}

func (m market) view() *rule.View {
	return &rule.View{Reader: m.Reader, Settings: &rule.Settings{Scope: labels.Everything()}}
}

func (m market) list(args price.Args) (*price.List, *rule.Block) { return args.List(m.view()) }

func (m market) expect(t *testing.T, args price.Args, node string, want price.Price) {
	t.Helper()
	list, block := m.list(args)
	got := list.Of(m.Node(node))
	if closeEnough := math.Abs(got.Hourly-want.Hourly) < 1e-9; !closeEnough || got.Estimated != want.Estimated || block != nil {
		t.Errorf("node %s costs %v, want %v; the block is %v", node, got, want, block)
	}
	if alone := args.Of(m.view(), m.Node(node)); alone != got {
		t.Errorf("node %s costs %v without a list, and %v with one", node, alone, got)
	}
}

func TestTheFirstSourceWithAPriceWins(t *testing.T) {
	m := newMarket(
		Node("annotated", large, Priced("1")),
		Node("listed", large),
		Node("listed-spot", large, NodeLabels("karpenter.sh/capacity-type=spot")),
		Node("reserved", large, NodeLabels("karpenter.sh/capacity-type=reserved")),
		Node("free", large, Priced("0")),
	)
	args := price.Args{Prices: map[string]map[price.CapacityType]*float64{"large": {price.OnDemand: new(2.0), price.Spot: new(3.0)}}, PriceQuery: "q"}
	m.SetQueriedPrices("q", map[string]float64{"annotated": 9, "listed": 9, "listed-spot": 9, "reserved": 4, "free": 9})
	for node, hourly := range map[string]float64{"annotated": 1, "listed": 2, "listed-spot": 3, "reserved": 4, "free": 0} {
		m.expect(t, args, node, price.Price{Hourly: hourly})
	}
}

func TestEstimates(t *testing.T) {
	for _, tc := range []struct {
		option NodeOption
		want   float64
	}{
		{NodeLabels("karpenter.sh/capacity-type=on-demand"), stockEstimate},
		{NodeLabels("karpenter.sh/capacity-type=spot"), 0.4 * stockEstimate},
		{NodeLabels("eks.amazonaws.com/capacityType=ON_DEMAND"), stockEstimate},
		{NodeLabels("eks.amazonaws.com/capacityType=SPOT"), 0.4 * stockEstimate},
		{NodeLabels("cloud.google.com/gke-spot=true"), 0.4 * stockEstimate},
		{NodeLabels("cloud.google.com/gke-preemptible=true"), 0.4 * stockEstimate},
		{NodeLabels("kubernetes.azure.com/scalesetpriority=spot"), 0.4 * stockEstimate},
		{Allocatable("cpu=8,memory=32Gi"), 2 * stockEstimate},
		{Allocatable("amd.com/gpu=2,example.com/dongle=50"), 2 + stockEstimate},
		{NodeLabels("type=virtual-kubelet"), 0},
	} {
		newMarket(Node("a", tc.option)).expect(t, price.Args{}, "a", price.Price{Hourly: tc.want, Estimated: true})
	}
}

func TestEstimatesTakeTheCurrencyOfTheKnownPrices(t *testing.T) {
	m := newMarket(Node("yen", Priced("30")), Node("free", Priced("0")), Node("double", Allocatable("cpu=8,memory=32Gi")))
	m.expect(t, price.Args{}, "double", price.Price{Hourly: 60, Estimated: true})
}

func TestAnInvalidAnnotationIsIgnored(t *testing.T) {
	for _, text := range []string{"", "cheap", "$1", "1,5", "-1", "NaN", "Inf", "1e308", "1e999", strings.Repeat("9", 100_000)} {
		m := newMarket(Node("bad", Priced(text)), Node("other"))
		m.expect(t, price.Args{}, "bad", price.Price{Hourly: stockEstimate, Estimated: true})
		m.expect(t, price.Args{}, "other", price.Price{Hourly: stockEstimate, Estimated: true})
		if bad := m.Node("bad"); !bad.Price.Invalid() || len(price.AnnotationProblem(bad)) > 250 {
			t.Errorf("%.20q is taken for %+v", text, bad.Price)
		}
	}
}

func TestAQueryBlocksUntilItIsAnsweredAndOnceItHasLongFailed(t *testing.T) {
	m := newMarket(Node("a"))
	args := price.Args{PriceQuery: "q"}
	_, block := m.list(args)
	m.SetQueriedPrices("q", map[string]float64{"a": 2})
	if block == nil || !block.WakesOn(m.TakeChanges()[0]) {
		t.Fatalf("the block before the first answer is %v", block)
	}

	m.SetQueriedPrices("q", map[string]float64{"a": 2})
	m.clock.Step(cluster.PriceGracePeriod - time.Second)
	m.SetPriceFailure("q", errors.New("down"))
	m.expect(t, args, "a", price.Price{Hourly: 2})
	if changes := m.TakeChanges(); len(changes) > 0 {
		t.Errorf("the same prices announce %v", changes)
	}

	m.clock.Step(time.Second)
	m.SetPriceFailure("q", errors.New("down"))
	if _, block := m.list(args); block == nil || block.Detail != "priceQuery fails: down" {
		t.Errorf("the block after a long failure is %v", block)
	}

	m.SetNode(cluster.NewNode(Node("a", Priced("3"))))
	m.expect(t, args, "a", price.Price{Hourly: 3})
}

func TestAChangeOfPriceWakesTheRule(t *testing.T) {
	for name, evictor := range map[string]string{"a real rule": "", "a dry run beside real rules": "dryRun: true"} {
		text := strings.Replace(sim.Policy("Consolidate", "priceQuery: q", evictor), "DefaultEvictor", "MigrationController", 1)
		s := sim.New(t, text)
		s.Apply(Node("a"))
		s.RunUntilIdle()
		s.Apply(Node("a", Priced("1")))
		if s.ScheduledRetries() == 0 {
			t.Errorf("%s does not hear of the annotation", name)
		}
		s.RunUntilIdle()
		s.Update(func(store *cluster.Store) { store.SetQueriedPrices("q", map[string]float64{"a": 2}) })
		if s.ScheduledRetries() == 0 {
			t.Errorf("%s does not hear of the answer", name)
		}
	}
}

func TestBadArgsAreRefused(t *testing.T) {
	for args, want := range map[string]string{
		"prices: {large: {spot: -1}}":    "must be a number from 0 to 10000000",
		"prices: {large: {spot: null}}":  "must be a number",
		"prices: {large: {spot: 1e9}}":   "must be a number from 0 to 10000000",
		"prices: {large: {spot: .nan}}":  "number",
		"prices: {large: {ondemand: 1}}": `"on-demand", "spot", "reserved"`,
		"prices: {large: {}}":            "a price for some capacity type",
		"prices: {large: 1}":             "large",
		"priceQuery: ' '":                "must be PromQL",
	} {
		_, _, err := policy.Load([]byte(sim.Policy("Consolidate", args, "")), policy.Options{Plugins: reactors.Plugins()})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", args, err, want)
		}
	}
}

func TestFormat(t *testing.T) {
	for amount, want := range map[float64]string{0: "0.00", 0.5: "0.50", 0.192: "0.192", 0.00416: "0.0042", 1234.567: "1234.57"} {
		if got := price.Format(amount); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func BenchmarkListOf5000Nodes(b *testing.B) {
	m := newMarket()
	for i := range 5000 {
		m.SetNode(cluster.NewNode(Node(fmt.Sprint("n", i), large)))
	}
	args := price.Args{Prices: map[string]map[price.CapacityType]*float64{"large": {price.OnDemand: new(2.0)}}}
	for b.Loop() {
		m.list(args)
	}
}
