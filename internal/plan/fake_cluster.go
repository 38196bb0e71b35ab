package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/replacement"
)

// fakeCluster stands in for Kubernetes. It changes the engine's store as the API server, the controllers
// and the scheduler would.
type fakeCluster struct {
	engine *engine.Engine
	// reader and moves are the engine's own. Only one goroutine uses the engine, so they can be read at any time.
	reader     *cluster.Reader
	moves      *moves.Index
	clock      *clocktesting.FakeClock
	schedulers placement.Schedulers
	// endOfPlan is later than any time that the clock reaches.
	endOfPlan time.Time

	// nodes, csiNodes and pdbs are kept as whole API objects, so that they can be changed and copied.
	nodes    map[string]*v1.Node
	csiNodes map[string]*storagev1.CSINode
	pdbs     map[string]*policyv1.PodDisruptionBudget
	// neverSchedule has the Pending pods that seem to fit, but that the real scheduler has marked Unschedulable.
	neverSchedule sets.Set[cluster.PodID]
	// unbound has the keys of the replacements that have been created, and have no node yet.
	unbound sets.Set[string]
}

func newFakeCluster(e *engine.Engine, clock *clocktesting.FakeClock, schedulers placement.Schedulers) *fakeCluster {
	c := &fakeCluster{
		engine:        e,
		clock:         clock,
		schedulers:    schedulers,
		endOfPlan:     clock.Now().Add(planDuration),
		nodes:         map[string]*v1.Node{},
		csiNodes:      map[string]*storagev1.CSINode{},
		pdbs:          map[string]*policyv1.PodDisruptionBudget{},
		neverSchedule: sets.New[cluster.PodID](),
		unbound:       sets.New[string](),
	}
	e.Look(func(overview engine.Overview) {
		c.reader = overview.Cluster
		c.moves = overview.Moves
	})
	return c
}

// apply gives the engine an object, as a watch would.
func (c *fakeCluster) apply(kind cluster.Kind, object runtime.Object) {
	c.engine.Update(func(store *cluster.Store) { store.Apply(kind, object, time.Time{}) })
}

// setNode adds or updates a node.
func (c *fakeCluster) setNode(node *v1.Node) {
	c.nodes[node.Name] = node
	c.apply(cluster.KindNode, node)
}

// predictReplacement says what the pod's controller would do if the pod were removed now.
func (c *fakeCluster) predictReplacement(pod *cluster.Pod, method moves.Method) *replacement.Prediction {
	return replacement.Predict(c.reader, c.moves, pod, method, c.clock.Now())
}

// newReplacement returns the pod that a controller creates in place of another. Its creation time is the end
// of the plan, so that no rule ever moves it for its age.
func (c *fakeCluster) newReplacement(pod *cluster.Pod, node string) *cluster.Pod {
	name := pod.Name()
	if pod.Node != "" && !replacement.KeepsName(pod) {
		name += "-replacement"
	}
	return replacement.Pod(c.reader, pod).Successor(name, node, c.endOfPlan)
}

func (c *fakeCluster) createPod(pod *cluster.Pod) {
	if pod.Node == "" {
		c.unbound.Insert(pod.Key)
	} else {
		c.unbound.Delete(pod.Key)
	}
	c.engine.Update(func(store *cluster.Store) {
		store.SetPod(pod, time.Time{})
		c.updatePDBs(store, pod, 1)
	})
}

func (c *fakeCluster) updatePod(pod *cluster.Pod) {
	c.engine.Update(func(store *cluster.Store) { store.SetPod(pod, time.Time{}) })
}

func (c *fakeCluster) deletePod(pod *cluster.Pod) {
	c.unbound.Delete(pod.Key)
	c.engine.Update(func(store *cluster.Store) {
		store.DeletePod(pod.Key)
		if !pod.Terminating {
			c.updatePDBs(store, pod, -1)
		}
	})
}

// updatePDBs stands in for the disruption controller. delta is 1 for a pod that comes, and -1 for one that goes.
func (c *fakeCluster) updatePDBs(store *cluster.Store, pod *cluster.Pod, delta int32) {
	if !pod.Ready {
		return
	}
	for _, matching := range c.reader.PDBs(pod) {
		pdb := c.pdbs[matching.Key]
		status := &pdb.Status
		// spare is the number of healthy pods beyond those that the PDB needs. It is negative if there are too few.
		spare := status.DisruptionsAllowed
		if spare == 0 {
			spare = min(status.CurrentHealthy-status.DesiredHealthy, 0)
		}
		spare += delta
		status.CurrentHealthy = status.DesiredHealthy + spare
		status.DisruptionsAllowed = max(spare, 0)
		store.SetPDB(cluster.NewPDB(pdb))
	}
}

// countJobFailure stands in for the Job controller, which counts most evictions against backoffLimit.
func (c *fakeCluster) countJobFailure(move *moves.Move) {
	if !move.Victim.OwnedBy(cluster.KindJob) {
		return
	}
	if !c.predictReplacement(move.Victim, move.Method).CountsAsJobFailure {
		return
	}
	owner := *c.reader.Controller(move.Victim)
	job := *owner.Job
	job.Failed++
	owner.Job = &job
	c.engine.Update(func(store *cluster.Store) { store.SetOwner(&owner) })
}

// updateQuotas stands in for the quota controller when a pod comes or goes.
func (c *fakeCluster) updateQuotas(pod *cluster.Pod, update func(*cluster.Quota, *cluster.Pod) *cluster.Quota) {
	c.engine.Update(func(store *cluster.Store) {
		for _, quota := range slices.Clone(store.Quotas(pod.Namespace)) {
			store.SetQuota(update(quota, pod))
		}
	})
}

// predictNode returns the node on which the scheduler would put a Pending pod, or "" if no node is known to fit.
func (c *fakeCluster) predictNode(pod *cluster.Pod) string {
	return likeliestNode(c.schedulers.NewQuery(c.reader, pod))
}

func likeliestNode(query *placement.Query) string {
	if query.Unknown != "" {
		return ""
	}
	nodes := query.TopScoredNodes()
	if len(nodes) == 0 {
		return ""
	}
	return nodes[0].Name
}

// schedulePending binds the Pending pods that fit somewhere, and reports whether there were any.
func (c *fakeCluster) schedulePending() (boundAny bool) {
	var lastUnschedulable *cluster.Pod
	var failed []*placement.Query
	for _, pod := range slices.SortedFunc(slices.Values(c.reader.Pending()), highestPriorityFirst) {
		likeLastUnschedulable := lastUnschedulable != nil && pod.Interchangeable(lastUnschedulable)
		if c.neverSchedule.Has(pod.ID()) || likeLastUnschedulable {
			continue
		}
		query := c.schedulers.NewQuery(c.reader, pod)
		if query.Unknown != "" || slices.ContainsFunc(failed, func(earlier *placement.Query) bool { return earlier.RulesOut(query) }) {
			lastUnschedulable = pod
			continue
		}
		node := likeliestNode(query)
		if node == "" {
			lastUnschedulable = pod
			failed = append(failed, query)
			continue
		}
		c.createPod(c.newReplacement(pod, node))
		boundAny = true
	}
	return boundAny
}

func highestPriorityFirst(a, b *cluster.Pod) int {
	return cmp.Or(cmp.Compare(b.Priority, a.Priority), cmp.Compare(a.Key, b.Key))
}

// repeatLoadPoll delivers the last load readings again, with a load of zero for each of the idle nodes.
func (c *fakeCluster) repeatLoadPoll(idleNodes ...string) {
	for _, spec := range c.engine.LoadPollSpecs() {
		c.engine.Update(func(store *cluster.Store) {
			last := store.LoadSeries(spec.Name)
			if last == nil || len(last.Readings) == 0 {
				return
			}
			readings := maps.Clone(last.Readings)
			for _, node := range idleNodes {
				readings[node] = cluster.Reading{Values: make([]float64, len(spec.Metrics))}
			}
			spec.Judge(readings)
			store.SetLoad(spec.Name, readings)
		})
	}
}
