// Bench measures Reflex on a real API server that holds a cluster of a chosen
// size. It reads /proc, so it runs on Linux only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// A section sets up what it needs, measures, and prints its report.
type section struct {
	name, title string
	run         func(context.Context, settings) error
}

var sections = []section{
	{"reaction", "Reaction time and footprint", measureReaction},
	{"agreement", "Agreement with kube-scheduler", measureAgreement},
	{"packing", "Bin packing", measurePacking},
}

type settings struct {
	layout       layout
	rest         time.Duration
	placements   int
	packingSeeds uint64
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	var s settings
	flag.IntVar(&s.layout.nodes, "nodes", 1000, "nodes in the cluster")
	flag.IntVar(&s.layout.pods, "pods", 30000, "pods in the cluster")
	flag.IntVar(&s.layout.trials, "trials", 30, "timed taints for each contender")
	flag.DurationVar(&s.rest, "rest", 30*time.Second, "how long to watch Reflex at rest")
	flag.IntVar(&s.placements, "placements", 2500, "pods to place beside the real scheduler")
	flag.Uint64Var(&s.packingSeeds, "packing-seeds", 3, "fragmented clusters for each scheduler and rule")
	only := flag.String("only", "", "run only the section with this name")
	bareKubeconfig := flag.String(bareWatcherFlag, "", "be the bare watcher, with this kubeconfig (the benchmark sets it for a child)")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if *bareKubeconfig != "" {
		return watchAndEvict(ctx, *bareKubeconfig)
	}
	if _, err := readUsage(os.Getpid()); err != nil {
		return errors.Join(errors.New("the benchmark needs Linux's /proc"), err)
	}
	if err := s.layout.validate(); err != nil {
		return err
	}
	chosen := slices.DeleteFunc(slices.Clone(sections), func(s section) bool { return *only != "" && s.name != *only })
	if len(chosen) == 0 {
		return fmt.Errorf("there is no section named %q", *only)
	}
	for _, section := range chosen {
		fmt.Printf("\n== %s ==\n", section.title)
		if err := section.run(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

// progress goes to stderr, so that stdout holds the report alone.
func progress(message string) {
	fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), message)
}

// pause is for idle time that is itself part of a measurement.
func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
