package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// noExecuteTrials is small because the report uses only the median of these trials.
const noExecuteTrials = 30

// programResult holds the measurements that are taken of every program.
type programResult struct {
	name    string
	quiet   latencies
	peakMiB float64
	// start is the time until the program is ready. It is measured only for deschedulers.
	start time.Duration
	// timedOut is true if the peer missed a trial, which then has no time in quiet.
	timedOut bool
}

// pair holds the same measurement for Reflex and for a bare program.
type pair[T any] struct{ reflex, bare T }

func pairOf[T any](results []T, err error) (pair[T], error) {
	if err != nil {
		return pair[T]{}, err
	}
	return pair[T]{results[0], results[1]}, nil
}

// figures holds the results for one cluster size.
type figures struct {
	layout                  layout
	podBytes                int
	reflex, bare, noExecute programResult
	// peers is empty unless a binary was named.
	peers                  []programResult
	burst, churned, starts pair[latencies]
	startLists             int
	restCores              float64
	restRequests           []rig.Request
	churnCores             pair[float64]
	// These fields record how much churn there really was.
	changeRate  float64
	parkedMoves int
	// These are Reflex's moves beside the timed taints, and while its CPU was measured.
	trialMoves, windowMoves movesByRule
	// listingPeakMiB is Reflex's peak so far, after its relist.
	listingPeakMiB float64
	// relist runs from the first page of pods until both Reflex and the API server are ready.
	relist time.Duration
}

// measureReaction runs at a tenth of the size too, to show how the figures grow.
func measureReaction(ctx context.Context, s settings) error {
	sizes := []layout{s.layout}
	tenth := layout{s.layout.nodes / 10, s.layout.pods / 10}
	if !s.oneSize && tenth.validate() == nil {
		sizes = []layout{tenth, s.layout}
	}
	var all []*figures
	for _, size := range sizes {
		m := &measurement{settings: s, figures: &figures{layout: size}}
		if err := onCluster(ctx, size, func(a *trialRunner) error { return m.run(ctx, a) }); err != nil {
			return err
		}
		if err := m.print(); err != nil {
			return err
		}
		all = append(all, m.figures)
	}
	if len(all) == 1 {
		return nil
	}
	return printGrowth(all[0], all[1])
}

// measurement fills in the figures of one cluster. The programs that hold every pod run one
// at a time: two would not fit in memory, and each would slow the other.
type measurement struct {
	settings settings
	*figures
	runner   *trialRunner
	launch   rig.Launch
	churn    *churn
	jobs     *cronJobs
	pools    *passingPools
	replacer *replacer
	// These are the programs that are running.
	ours, watcher *contender
	reflexProcess *rig.Reflex
}

func (m *measurement) run(ctx context.Context, a *trialRunner) error {
	m.runner = a
	m.podBytes = a.pod.Size()
	m.churn = newChurn(a)
	m.jobs = &cronJobs{objectFactory: a.objectFactory, roster: m.churn.roster, nodes: a.layout.jobNodes()}
	m.pools = &passingPools{runner: a, roster: m.churn.roster}
	load := serveLoad(m.pools.cpuLoad)
	defer load.Close()
	heartbeats, err := newHeartbeats(a)
	if err != nil {
		return err
	}
	m.launch, err = prepareEveryPreset(ctx, a.cluster, load.URL)
	if err != nil {
		return err
	}
	m.launch.Pprof = m.settings.profiles != ""
	m.replacer = &replacer{objectFactory: a.objectFactory, roster: m.churn.roster, pools: m.pools, seen: sets.New[string]()}

	atRest := []task{heartbeats}
	// The balancers go on for a while after each stretch of churn, so their victims are replaced in between too.
	moving := []task{heartbeats, every(replaceEvery, m.replacer.replaceEvicted)}
	for _, step := range []struct {
		what  string
		do    func(context.Context) error
		tasks []task
	}{
		{"The peer", m.measurePeers, atRest},
		{"The NoExecute controller", m.measureNoExecute, atRest},
		{"Starting Reflex", m.measureStarts, atRest},
		{"At rest", m.measureRest, atRest},
		{"Restarting the API server", m.measureRelist, nil},
		{"Single taints", m.measureSingles, atRest},
		{"Nodes of 100 pods", m.measureBursts, atRest},
		{"Parking moves", m.park, moving},
		{"Taints under churn", m.measureChurnedSingles, moving},
		{"CPU under churn", m.measureChurnedCPU, moving},
		{"Profiles", m.saveProfiles, moving},
	} {
		progress(step.what)
		if err := beside(ctx, step.do, step.tasks...); err != nil {
			return fmt.Errorf("%s: %w", step.what, err)
		}
	}
	return nil
}

// record notes a program's peak memory so far.
func (s *programResult) record(c *contender) error {
	used, err := readUsage(c.PID())
	s.name = c.name
	s.peakMiB = used.peakMiB
	return err
}

// finish records a program's peak memory, and kills the program.
func (s *programResult) finish(c *contender) error {
	defer c.Kill()
	return s.record(c)
}

func (m *measurement) measureNoExecute(ctx context.Context) error {
	controller, err := startNoExecuteController(m.runner.cluster)
	if err != nil {
		return err
	}
	results, err := m.runner.singles(ctx, min(noExecuteTrials, m.settings.trials), controller)
	if err != nil {
		return err
	}
	m.noExecute.quiet = results[0]
	return m.noExecute.finish(controller)
}

func (m *measurement) measureRest(ctx context.Context) error {
	if err := pause(ctx, 2*settleTime); err != nil {
		return err
	}
	began := time.Now()
	used, err := measureCores(ctx, m.settings.window, m.ours)
	if err != nil {
		return err
	}
	m.restCores = used[0]
	m.restRequests, err = m.runner.cluster.Audit.Requests(func(r rig.Request) bool {
		return r.User == m.ours.user && r.Resource != "leases" && r.Received.After(began)
	})
	return err
}

func (m *measurement) measureSingles(ctx context.Context) (err error) {
	m.watcher, err = startBare(ctx, m.runner.cluster, bareWatcher)
	if err != nil {
		return err
	}
	quiet, err := pairOf(m.runner.singles(ctx, m.settings.trials, m.ours, m.watcher))
	m.reflex.quiet = quiet.reflex
	m.bare.quiet = quiet.bare
	return err
}

func (m *measurement) measureBursts(ctx context.Context) (err error) {
	m.burst, err = pairOf(m.runner.bursts(ctx, m.ours, m.watcher))
	if err != nil {
		return err
	}
	strays, err := m.otherEvictions()
	if err != nil || len(strays) > 0 {
		return errors.Join(err, fmt.Errorf("the cluster is at rest, but there were the evictions %v", strays))
	}
	return nil
}

func (m *measurement) otherEvictions() ([]rig.Request, error) {
	return m.runner.cluster.Audit.Requests(func(r rig.Request) bool {
		return m.ours.removes(r) && r.Succeeded() && r.Namespace != trialNamespace
	})
}

// measureRelist restarts the API server. The watches cannot resume after that, so Reflex has to relist.
func (m *measurement) measureRelist(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	cluster := m.runner.cluster
	killed := time.Now()
	cluster.KillAPIServer()
	// Make one write while the server is down, or the watches could resume after all.
	if err := m.runner.add(ctx, workload{namespace: trialNamespace, name: "meanwhile"}); err != nil {
		return err
	}
	if err := cluster.RestartAPIServer(ctx); err != nil {
		return err
	}
	if err := m.reflexProcess.AwaitReady(ctx); err != nil {
		return err
	}
	pages, err := cluster.Audit.Await(ctx, 1, func(r rig.Request) bool {
		return r.User == m.ours.user && r.Verb == "list" && r.Resource == "pods" && r.Received.After(killed) &&
			!strings.HasSuffix(r.URI, "limit=1")
	})
	if err != nil {
		return err
	}
	m.relist = time.Since(pages[0].Received)
	if err := errors.Join(awaitCaches(ctx, cluster), pause(ctx, settleTime)); err != nil {
		return err
	}
	used, err := readUsage(m.ours.PID())
	m.listingPeakMiB = used.peakMiB
	return err
}
