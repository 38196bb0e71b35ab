package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func (m *measurement) park(ctx context.Context) error {
	for node := range m.layout.heldNodes() {
		if err := patchNode(ctx, m.arena.cluster, node, `{"spec":{"unschedulable":true}}`); err != nil {
			return err
		}
	}
	for node := range m.layout.heldNodes() {
		if err := m.arena.taint(ctx, trial{node: node, taint: noSchedule(heldKey)}); err != nil {
			return err
		}
	}
	return rig.Until(ctx, "the held moves to be parked", m.countParked)
}

func (m *measurement) countParked(ctx context.Context) error {
	metrics, err := m.reflexProcess.Metrics(ctx)
	if m.parkedMoves = int(metrics.Select("reflex_parked_moves", nil).Sum()); err == nil && m.parkedMoves < m.layout.heldWorkloads()*replicas {
		err = fmt.Errorf("only %d moves are parked", m.parkedMoves)
	}
	return err
}

// underChurn measures while pods change and balancing has work.
func (m *measurement) underChurn(ctx context.Context, measure func(context.Context) error) error {
	before, err := m.otherEvictions()
	if err != nil {
		return err
	}
	group, churning := errgroup.WithContext(ctx)
	done, began, replaced := make(chan struct{}), time.Now(), m.churn.replaced
	group.Go(func() error { return m.churn.steadily(churning, done) })
	group.Go(func() error { return m.churn.unbalance(churning, done) })
	group.Go(func() error {
		defer close(done)
		if err := pause(churning, settle); err != nil {
			return err
		}
		return measure(churning)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	m.changeRate = float64(changesPerPod*(m.churn.replaced-replaced)) / time.Since(began).Seconds()
	moves, err := m.otherEvictions()
	if m.balancingMoves = len(moves); err == nil && len(moves) == len(before) {
		err = errors.New("balancing made no move")
	}
	return errors.Join(err, m.countParked(ctx))
}

func (m *measurement) measureChurnedSingles(ctx context.Context) error {
	for node := range emptyNodes {
		if err := m.arena.cluster.AddNode(ctx, lifeSizedNode(m.arena.nextNode+node)); err != nil {
			return err
		}
	}
	return errors.Join(m.underChurn(ctx, func(ctx context.Context) (err error) {
		m.churned, err = pairOf(m.arena.singles(ctx, m.settings.trials, m.ours, m.watcher))
		return err
	}), m.bare.finish(m.watcher))
}

func (m *measurement) measureChurnedCPU(ctx context.Context) error {
	informer, err := startBare(ctx, m.arena.cluster, bareInformer)
	if err != nil {
		return err
	}
	defer informer.Kill()
	if err := errors.Join(awaitLine(ctx, informer, syncedLine), m.awaitSilence(ctx)); err != nil {
		return err
	}
	return m.underChurn(ctx, func(ctx context.Context) (err error) {
		m.churnCores, err = pairOf(cores(ctx, m.settings.window, m.ours, informer))
		return err
	})
}

// awaitSilence lets Reflex write the one Event that each parked move gets, which takes minutes
// and is no cost of the churn.
func (m *measurement) awaitSilence(ctx context.Context) error {
	for {
		since := time.Now()
		if err := pause(ctx, settle); err != nil {
			return err
		}
		events, err := m.arena.cluster.Audit.Requests(func(r rig.Request) bool {
			return r.User == m.ours.user && r.Resource == "events" && r.Received.After(since)
		})
		if err != nil || len(events) == 0 {
			return err
		}
	}
}

func awaitLine(ctx context.Context, c *contender, line string) error {
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	return rig.Until(c.WhileAlive(ctx), c.name, func(context.Context) error {
		if !strings.Contains(c.Log(), line+"\n") {
			return fmt.Errorf("it has not said %q", line)
		}
		return nil
	})
}
