// Bench measures Reflex on a real API server that holds a cluster of a chosen
// size. It reads /proc, so it runs on Linux only.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// A section sets up what it needs, measures, and prints its report.
type section struct {
	name, title string
	run         func(context.Context, settings) error
}

var sections = []section{
	{"reaction", "Reaction time and footprint", measureReaction},
	{"scaling", "How a plan's time grows", withPlanner(measureScaling)},
	{"soak", "An hour of churn", measureSoak},
	{"agreement", "Agreement with kube-scheduler", measureAgreement},
	{"landings", "Useless evictions under the scheduler's sampling", measureLandings},
	{"packing", "Bin packing", measurePacking},
	{"trace", "Packing a GPU cluster", withPlanner(measureTrace)},
	{"cost", "Packing by price", withPlanner(measureCost)},
	{"makeroom", "Making room for Pending pods", withPlanner(measureMakeRoom)},
	{"tenth", "A plan beside a real run", withPlanner(measureTenth)},
	{"autoscaler", "Beside the cluster autoscaler", measureAutoscaler},
	{"drain", "Draining a pool", measureDrain},
}

type settings struct {
	layout       layout
	oneSize      bool
	trials       int
	window       time.Duration
	peer         string
	profiles     string
	placements   int
	packingSeeds uint64
	trace        string
	traceSeeds   uint64
	keep         string
	autoscaler   string
	scalingNodes int
	planLimit    time.Duration
}

// largestCluster is the number of nodes that Kubernetes supports.
const largestCluster = 5000

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var s settings
	flag.IntVar(&s.layout.nodes, "nodes", largestCluster, "nodes in the cluster")
	flag.IntVar(&s.layout.pods, "pods", 0, "pods in the cluster (default 30 for each node)")
	flag.IntVar(&s.trials, "trials", 200, "timed taints for Reflex and the bare watcher")
	flag.DurationVar(&s.window, "window", 2*time.Minute, "how long to measure CPU; Go collects garbage at least every 2m")
	flag.StringVar(&s.peer, "peer", "", "a community descheduler binary to measure too")
	flag.StringVar(&s.profiles, "profiles", "", "a folder in which to save CPU and heap profiles of Reflex under churn")
	flag.StringVar(&s.autoscaler, "autoscaler", "", "a cluster autoscaler binary, with the kwok provider, to measure too")
	flag.IntVar(&s.placements, "placements", 2500, "pods to place beside the real scheduler")
	flag.Uint64Var(&s.packingSeeds, "packing-seeds", 3, "fragmented clusters for each scheduler and rule")
	flag.StringVar(&s.trace, "trace", "", "a folder with the CSV files of Alibaba's openb trace (default: synthetic clusters like it)")
	flag.Uint64Var(&s.traceSeeds, "trace-seeds", 3, "placements of each of the trace's lists of pods")
	flag.StringVar(&s.keep, "keep", "", "a folder in which to keep the dumps and policies that are given to reflex plan")
	flag.IntVar(&s.scalingNodes, "scaling-nodes", 100, "nodes in the smallest dump of the section scaling")
	flag.DurationVar(&s.planLimit, "plan-limit", 25*time.Second, "when to stop a plan of the section scaling")
	flag.BoolVar(&s.oneSize, "one-size", false, "run the section reaction only at -nodes, and not at a tenth of it too")
	only := flag.String("only", "", "run only the section with this name")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if program := barePrograms[flag.Arg(0)]; program != nil {
		client, err := rig.NewClient(flag.Arg(1))
		if err != nil {
			return err
		}
		return program(ctx, client, flag.Args()[2:])
	}
	if _, err := readUsage(os.Getpid()); err != nil {
		return errors.Join(errors.New("the benchmark needs Linux's /proc"), err)
	}
	if err := s.complete(); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return *only != "" && s.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("-only is %q, but must be one of %s", *only, sectionNames())
	}
	for _, section := range chosen {
		fmt.Printf("\n== %s ==\n", section.title)
		if err := section.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

func sectionNames() string {
	var names []string
	for _, section := range sections {
		names = append(names, section.name)
	}
	return strings.Join(names, ", ")
}

func (s *settings) complete() error {
	if s.traceSeeds < 1 {
		return errors.New("-trace-seeds is 0, but must be at least 1")
	}
	if s.trials < 1 {
		return fmt.Errorf("-trials is %d, but must be at least 1", s.trials)
	}
	if s.scalingNodes < 5 {
		return fmt.Errorf("-scaling-nodes is %d, but must be at least 5", s.scalingNodes)
	}
	var peerErr, autoscalerErr error
	s.peer, peerErr = findBinary(s.peer)
	s.autoscaler, autoscalerErr = findBinary(s.autoscaler)
	s.layout.pods = cmp.Or(s.layout.pods, 30*s.layout.nodes)
	return errors.Join(peerErr, autoscalerErr, s.layout.validate())
}

// findBinary checks the path of an optional program, and makes it absolute.
func findBinary(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return exec.LookPath(path)
}

// progress prints to stderr, so that stdout holds only the report.
func progress(message string) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), message)
}

// pause sleeps. Use it only where the idle time is itself part of a measurement.
func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
