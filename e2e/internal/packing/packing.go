// Package packing runs Reflex on seeded fragmented clusters, with the real scheduler.
package packing

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/prometheus/common/model"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/e2e/internal/differential"
	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// Schedulers are the default scheduler profile and the profiles of AKS. Each Ceiling is
// Consolidate's default threshold under that profile.
var Schedulers = []Scheduler{
	{"default-scheduler", 85},
	{"most-allocated", 100},
	{"most-allocated-balanced", 100},
	{"requested-to-capacity", 85},
}

type Scheduler struct {
	Name    string
	Ceiling int
}

// Case is one cluster, and the rule to run on it.
type Case struct {
	Scheduler
	Seed  uint64
	Nodes int
	// Rule is Consolidate or HighNodeUtilization.
	Rule string
	// Quiet is how long Reflex must have been idle to be at rest.
	Quiet time.Duration
	// MustPack makes Run wait until at most one node more than the lower bound is in use. On a slow machine,
	// Reflex can pause between two decisions for longer than Quiet.
	MustPack bool
}

// Result is the outcome of a Case.
type Result struct {
	// Before, After and LowerBound count the nodes in use.
	Before, After, LowerBound int
	// HadToMove counts the pods that started on a node which ended empty.
	Evictions, HadToMove, Pending int
	// Fullest is the highest share, in percent, of any node's CPU or memory.
	Fullest float64
	// Freed is the number of emptied nodes that Reflex reports.
	Freed int
	// Taints counts, by key, the taints that are left after Reflex has stopped.
	Taints map[string]int
}

// Cluster is a control plane for one Case after another.
type Cluster struct {
	*rig.Cluster
	schedulerFile string
	cases         int
}

func Start(ctx context.Context) (*Cluster, error) {
	options := rig.Complete()
	options.SchedulerConfig = differential.SchedulerConfig
	started, err := rig.Start(ctx, options)
	if err != nil {
		return nil, err
	}
	c := &Cluster{Cluster: started}
	err = c.AllowSteering(ctx)
	if err == nil {
		c.schedulerFile, err = c.WriteFile("schedulers.yaml", differential.SchedulerConfig)
	}
	if err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c Case) policy() string {
	args := fmt.Sprintf("threshold: %d, settleTime: 0s", c.Ceiling)
	if c.Rule != "Consolidate" {
		args = "thresholds: {cpu: 50, memory: 50}"
	}
	const format = `apiVersion: descheduler/v1alpha2
profiles: [{pluginConfig: [{name: %s, args: {%s}}], plugins: {balance: {enabled: [%[1]s]}}}]`
	return fmt.Sprintf(format, c.Rule, args)
}

// Run sets a case up, lets Reflex come to rest, and clears up.
func (c *Cluster) Run(ctx context.Context, testCase Case) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	c.cases++
	namespace := fmt.Sprint("case-", c.cases)
	before, err := c.fragment(ctx, namespace, testCase)
	if err != nil {
		return result, err
	}
	reflex, err := c.StartReflex(ctx, rig.Launch{
		Args:   []string{"run", "--balance-delay=10ms", "--state-configmap=" + namespace, "--scheduler-config=" + c.schedulerFile},
		Policy: testCase.policy(),
	})
	if err != nil {
		return result, err
	}
	if testCase.MustPack {
		err = c.awaitPacked(ctx, namespace, before, testCase.Ceiling)
		if err != nil {
			return result, fmt.Errorf("%w\n%s", err, reflex.Log())
		}
	}
	metrics, err := AwaitIdle(ctx, reflex, testCase.Quiet)
	if err != nil {
		return result, fmt.Errorf("%w\n%s", err, reflex.Log())
	}
	if _, err := reflex.Terminate(ctx); err != nil {
		return result, err
	}
	result, err = c.count(ctx, namespace, before, testCase.Ceiling)
	if err != nil {
		return result, err
	}
	result.Freed = int(metrics.Select("reflex_consolidated_nodes", nil).Sum())
	return result, errors.Join(
		c.RetireNamespace(ctx, namespace),
		c.Client.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}),
	)
}

const nodeMilliCPU, nodeMiB = 8000, 32 << 10

// fragment fills each node from 15% to 60% with the pods of small Deployments, and returns
// the node of each pod.
func (c *Cluster) fragment(ctx context.Context, namespace string, testCase Case) (map[string]string, error) {
	random := rand.New(rand.NewPCG(testCase.Seed, 6))
	room := make([]int, testCase.Nodes)
	name := func(node int) string { return fmt.Sprintf("%s-n%02d", namespace, node) }
	errs := []error{c.AddNamespace(ctx, namespace)}
	for i := range room {
		room[i] = nodeMilliCPU * (15 + random.IntN(46)) / 100
		errs = append(errs, c.AddNode(ctx, rig.Node(name(i), rig.Size("8", "32Gi"))))
	}
	var apps []string
	for attempt := range 4 * testCase.Nodes {
		app := fmt.Sprint("app", attempt)
		cpu := []int{100, 250, 500, 750, 1000, 1500}[random.IntN(6)]
		var nodes []string
		for range 1 + random.IntN(4) {
			node := random.IntN(testCase.Nodes)
			if room[node] >= cpu {
				room[node] -= cpu
				nodes = append(nodes, name(node))
			}
		}
		if len(nodes) == 0 {
			continue
		}
		deployment := rig.Deployment(namespace, app, rig.Requests(fmt.Sprint(cpu, "m"), fmt.Sprint(cpu*(1+random.IntN(4)), "Mi")))
		deployment.Spec.Replicas = new(int32(len(nodes)))
		deployment.Spec.Template.Spec.SchedulerName = testCase.Name
		c.Steer(namespace, app, nodes...)
		_, err := c.Client.AppsV1().Deployments(namespace).Create(ctx, deployment, metav1.CreateOptions{})
		apps = append(apps, app)
		errs = append(errs, err)
	}
	placed := map[string]string{}
	for _, app := range apps {
		pods, err := c.AwaitSettled(ctx, namespace, app)
		for _, pod := range pods {
			placed[pod.Name] = pod.Spec.NodeName
		}
		errs = append(errs, err)
	}
	return placed, errors.Join(errs...)
}

func (c *Cluster) awaitPacked(ctx context.Context, namespace string, before map[string]string, ceiling int) error {
	return rig.Until(ctx, "the nodes to be packed", func(ctx context.Context) error {
		soFar, err := c.count(ctx, namespace, before, ceiling)
		if err == nil && soFar.After > soFar.LowerBound+1 {
			return fmt.Errorf("so far the result is %+v", soFar)
		}
		return err
	})
}

// AwaitIdle waits until Reflex has had nothing to do for the quiet time, and returns its metrics.
func AwaitIdle(ctx context.Context, reflex *rig.Reflex, quiet time.Duration) (metrics rig.Metrics, err error) {
	busyAt := time.Now()
	outcomes := 0.0
	err = rig.Until(ctx, "Reflex to rest", func(ctx context.Context) error {
		metrics, err = reflex.Metrics(ctx)
		if err != nil {
			return err
		}
		busy := metrics.Select("reflex_queue_depth", nil).Sum() + metrics.Select("reflex_moves_in_flight", nil).Sum()
		// Reflex also counts as busy until it has become the leader.
		busy += 1 - metrics.Select("reflex_leader", nil).Sum()
		for _, reason := range []model.LabelValue{"Steering", "Concurrency", "Paced", "Syncing", "SlowStart"} {
			busy += metrics.Select("reflex_parked_moves", model.LabelSet{"reason": reason}).Sum()
		}
		if now := metrics.Select("reflex_move_outcomes_total", nil).Sum(); busy > 0 || now != outcomes {
			busyAt = time.Now()
			outcomes = now
		}
		if time.Since(busyAt) < quiet {
			return fmt.Errorf("it is busy, with %v", model.Vector(metrics.Select("reflex_parked_moves", nil)))
		}
		return nil
	})
	return metrics, err
}

// share is an amount of requests, in percent of one node.
type share struct{ cpu, memory float64 }

func (s share) plus(other share) share {
	return share{cpu: s.cpu + other.cpu, memory: s.memory + other.memory}
}

func (c *Cluster) count(ctx context.Context, namespace string, before map[string]string, ceiling int) (Result, error) {
	pods, podsErr := c.Client.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
	nodes, nodesErr := c.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	evictions, auditErr := c.Audit.Requests(func(r rig.Request) bool { return r.IsEviction() && r.Namespace == namespace })
	if err := errors.Join(podsErr, nodesErr, auditErr); err != nil {
		return Result{}, err
	}
	r := Result{Evictions: len(evictions), Taints: map[string]int{}}
	used := map[string]share{}
	var total share
	for _, pod := range pods.Items {
		requests := pod.Spec.Containers[0].Resources.Requests
		requested := share{
			cpu:    100 * float64(requests.Cpu().MilliValue()) / nodeMilliCPU,
			memory: 100 * float64(requests.Memory().Value()>>20) / nodeMiB,
		}
		switch {
		case pod.DeletionTimestamp != nil:
		case pod.Status.Phase == v1.PodPending:
			r.Pending++
		default:
			onNode := used[pod.Spec.NodeName].plus(requested)
			used[pod.Spec.NodeName] = onNode
			total = total.plus(requested)
			r.Fullest = max(r.Fullest, onNode.cpu, onNode.memory)
		}
	}
	inUse := sets.New[string]()
	for _, node := range before {
		inUse.Insert(node)
		if used[node] == (share{}) {
			r.HadToMove++
		}
	}
	for _, node := range nodes.Items {
		for _, taint := range node.Spec.Taints {
			r.Taints[taint.Key]++
		}
	}
	r.Before = inUse.Len()
	r.After = len(used)
	r.LowerBound = int(math.Ceil(max(total.cpu, total.memory) / float64(ceiling)))
	return r, nil
}
