package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/dump"
	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/load"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/plan"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/internal/terminal"
	"github.com/reflex-descheduler/reflex/watchers"
)

// Inspection is a look at a cluster under a policy. It changes nothing.
type Inspection struct {
	Version string
	PolicySource
	SchedulerFiles []string
	// Home is Reflex's namespace, which has its ConfigMap and its Lease.
	Home, StateName, LeaseName string
	// Dumps, if there are any, take the place of Kube.
	Dumps  []string
	Kube   clientcmd.ClientConfig
	WhatIf plan.WhatIf

	Stdin    io.Reader
	Progress *terminal.Progress
	// Warn is told what the result leaves out.
	Warn func(string)

	policy   *policy.Policy
	profiles map[string]*placement.Profile
	// clients is nil for a dump.
	clients *clients
}

// World returns the cluster, with its load read and the what-ifs made.
func (i *Inspection) World(ctx context.Context) (*plan.World, error) {
	if err := i.prepare(ctx); err != nil {
		return nil, err
	}
	world, err := i.read(ctx)
	if err != nil {
		return nil, err
	}
	if err := world.Recall(); err != nil {
		i.Warn("Reflex's stored state cannot be used, so its back-offs are left out: " + err.Error())
	}
	err = i.poll(ctx, world, func(gauge engine.Gauge, source string, poll load.Poll) {
		if poll.Err != nil {
			i.Warn(fmt.Sprintf("%s is left out, as the poll of %s failed: %v", gauge.Strategy, source, poll.Err))
		} else if len(poll.Unknown) > 0 {
			i.Warn(fmt.Sprintf("%s has no load for %d of the nodes", gauge.Strategy, len(poll.Unknown)))
		}
	})
	if err != nil {
		return nil, err
	}
	notes, err := world.Suppose(i.WhatIf)
	for _, note := range notes {
		i.Warn(note)
	}
	return world, err
}

// prepare reads the policy first, so that a mistake in it costs no wait.
func (i *Inspection) prepare(ctx context.Context) error {
	if i.PolicyFile == "-" && slices.Contains(i.Dumps, "-") {
		return errors.New("standard input can be the policy or the dump, not both")
	}
	data, err := i.PolicySource.read()
	if err != nil {
		return err
	}
	var warnings []string
	i.policy, warnings, err = i.parse(data)
	for _, warning := range warnings {
		i.Warn("Policy: " + warning)
	}
	if err != nil {
		return err
	}
	if i.profiles, err = loadSchedulers(i.SchedulerFiles, i.LenientPolicy, i.Warn); err != nil || len(i.Dumps) > 0 {
		return err
	}
	if err := i.checkPrometheus(i.policy); err != nil {
		return err
	}
	config, err := i.Kube.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return errors.New("there is no kubeconfig; name one with --kubeconfig or KUBECONFIG")
	}
	if err != nil {
		return fmt.Errorf("reading the kubeconfig: %w", err)
	}
	i.clients, err = connectTo(ctx, config, i.Version)
	return err
}

func (i *Inspection) read(ctx context.Context) (*plan.World, error) {
	world := plan.NewWorld(plan.Config{
		Policy: i.policy, Profiles: i.profiles, Home: i.Home, StateName: i.StateName, TaintOwner: taintOwner(i.Home, i.StateName),
		Leader: i.leader(ctx), Now: time.Now(),
	})
	objects := 0
	add := func(kind cluster.Kind, object runtime.Object) {
		objects++
		i.Progress.Count("Read %d objects", objects)
		world.Add(kind, object)
	}
	if i.clients == nil {
		return world, i.readDumps(world, add)
	}
	return world, i.readLive(ctx, world, add)
}

// leader returns the key of the pod that holds Reflex's Lease, or "" if that cannot be told.
func (i *Inspection) leader(ctx context.Context) string {
	if i.clients == nil {
		return ""
	}
	lease, err := i.clients.kube.CoordinationV1().Leases(i.Home).Get(ctx, i.LeaseName, metav1.GetOptions{})
	if err != nil || lease.Spec.HolderIdentity == nil {
		return ""
	}
	pod, _, _ := strings.Cut(*lease.Spec.HolderIdentity, "_")
	return cluster.Key(i.Home, pod)
}

func (i *Inspection) readDumps(world *plan.World, add dump.Each) error {
	for _, path := range i.Dumps {
		if err := dump.ReadPath(path, i.Stdin, add); err != nil {
			return err
		}
	}
	if err := world.Complete(nil, 0); err != nil {
		return fmt.Errorf("%w in the dump; make it with `kubectl get nodes,pods,... -A -o yaml`", err)
	}
	for _, gap := range world.Gaps() {
		i.Warn("The dump: " + gap)
	}
	return resolvePriorityClasses(i.policy, world.Priority)
}

func (i *Inspection) readLive(ctx context.Context, world *plan.World, add dump.Each) error {
	denied, err := (&watchers.Watchers{Client: i.clients.kube, Metadata: i.clients.metadata}).ListOnce(ctx, add)
	if err != nil {
		return err
	}
	for _, kind := range denied {
		i.Warn(fmt.Sprintf("Cannot read %s objects: %s", kind, cluster.Without(kind)))
	}
	switch stored, err := i.clients.kube.CoreV1().ConfigMaps(i.Home).Get(ctx, i.StateName, metav1.GetOptions{}); {
	case err == nil:
		add(v1.SchemeGroupVersion.WithKind("ConfigMap").GroupKind(), stored)
	case !apierrors.IsNotFound(err):
		i.Warn("A running Reflex's back-offs and moves are left out: " + err.Error())
	}
	if err := world.Complete(denied, i.clients.minor); err != nil {
		return fmt.Errorf("%w in the cluster", err)
	}
	return resolvePriorityClasses(i.policy, i.clients.priorities(ctx))
}

// poll reads each rule's load once. With a dump, only a Prometheus that the flag names is asked.
func (i *Inspection) poll(ctx context.Context, world *plan.World, polled func(gauge engine.Gauge, source string, poll load.Poll)) error {
	gauges := world.Engine.Gauges()
	if len(gauges) == 0 {
		return nil
	}
	if i.clients == nil && i.PrometheusURL == "" {
		i.Warn("The dump: it has no measured load, so the rules that need that are left out; give --prometheus-url")
		return nil
	}
	sources, err := newLoadSources(i.clients, i.policy)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer stop()
	sources.watchToken(ctx, &watching)
	for _, gauge := range gauges {
		source := "metrics.k8s.io"
		if sources.usesPrometheus(gauge) {
			source = "Prometheus"
		} else if i.clients == nil {
			polled(gauge, source, load.Poll{Err: errors.New("a dump has no API server")})
			continue
		}
		poller := sources.poller(world.Engine, gauge, func(poll load.Poll) { polled(gauge, source, poll) })
		poller.Source = lastingLoad{poller.Source}
		poller.Poll(ctx)
	}
	return ctx.Err()
}

// lastingLoad gives readings that do not age. A plan polls only once, and then lets time pass on
// a clock of its own. The source has already left out the samples that are too old now.
type lastingLoad struct{ load.Source }

func (l lastingLoad) Nodes(
	ctx context.Context, query rule.LoadQuery, nodes *load.Directory, now time.Time,
) (map[string]cluster.Reading, error) {
	readings, err := l.Source.Nodes(ctx, query, nodes, now)
	for node, reading := range readings {
		reading.SampledAt = time.Time{}
		readings[node] = reading
	}
	return readings, err
}
