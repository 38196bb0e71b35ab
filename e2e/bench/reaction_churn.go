package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

func (m *measurement) park(ctx context.Context) error {
	for node := range m.layout.heldNodes() {
		if err := patchNode(ctx, m.runner.cluster, node, `{"spec":{"unschedulable":true}}`); err != nil {
			return err
		}
	}
	for node := range m.layout.heldNodes() {
		if err := m.runner.taint(ctx, trial{node: node, taint: noSchedule(heldKey)}); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	if err := rig.Until(ctx, "the held moves to be parked", m.countParked); err != nil {
		return err
	}
	return m.awaitEventsWritten(ctx)
}

func (m *measurement) countParked(ctx context.Context) error {
	metrics, err := m.reflexProcess.Metrics(ctx)
	m.parkedMoves = int(metrics.Select("reflex_parked_moves", nil).Sum())
	if err == nil && m.parkedMoves < m.layout.heldWorkloads()*replicas {
		err = fmt.Errorf("only %d moves are parked", m.parkedMoves)
	}
	return err
}

// underChurn measures while pods, Jobs and pools change, and every balancing rule has work.
func (m *measurement) underChurn(ctx context.Context, measure func(context.Context) error) error {
	settled := func(ctx context.Context) error {
		if err := pause(ctx, settleTime); err != nil {
			return err
		}
		return measure(ctx)
	}
	err := beside(ctx, settled, m.churn.runSteadily, every(cronJobEvery, m.jobs.turnOver), every(poolEvery, m.pools.turnOver))
	if err != nil {
		return err
	}
	return m.countParked(ctx)
}

type movesByRule map[string]int

// countMoves returns the moves of each rule that end during measure.
func (m *measurement) countMoves(ctx context.Context, measure func() error) (movesByRule, error) {
	before, err := m.movesSoFar(ctx)
	if err != nil {
		return nil, err
	}
	if err := measure(); err != nil {
		return nil, err
	}
	moves, err := m.movesSoFar(ctx)
	for rule := range moves {
		moves[rule] -= before[rule]
	}
	return moves, err
}

// movesSoFar counts outcomes, because the series of evictions from a node end with the node.
func (m *measurement) movesSoFar(ctx context.Context) (movesByRule, error) {
	metrics, err := m.reflexProcess.Metrics(ctx)
	moves := movesByRule{}
	for _, sample := range metrics.Select("reflex_move_outcomes_total", nil) {
		moves[string(sample.Metric["strategy"])] += int(sample.Value)
	}
	return moves, err
}

func (m *measurement) measureChurnedSingles(ctx context.Context) error {
	err := m.underChurn(ctx, func(ctx context.Context) (err error) {
		m.trialMoves, err = m.countMoves(ctx, func() (err error) {
			m.churned, err = pairOf(m.runner.singles(ctx, m.settings.trials, m.ours, m.watcher))
			return err
		})
		return err
	})
	return errors.Join(err, m.bare.finish(m.watcher))
}

func (m *measurement) measureChurnedCPU(ctx context.Context) error {
	informer, err := startBare(ctx, m.runner.cluster, bareInformer)
	if err != nil {
		return err
	}
	defer informer.Kill()
	err = m.underChurn(ctx, func(ctx context.Context) (err error) {
		m.windowMoves, err = m.countMoves(ctx, func() error { return m.measureWindow(ctx, informer) })
		return err
	})
	return errors.Join(err, m.reflex.record(m.ours))
}

func (m *measurement) measureWindow(ctx context.Context, informer *contender) (err error) {
	before := m.runner.changes.Load()
	m.churnCores, err = pairOf(measureCores(ctx, m.settings.window, m.ours, informer))
	m.changeRate = float64(m.runner.changes.Load()-before) / m.settings.window.Seconds()
	return err
}

// awaitEventsWritten waits until Reflex has written the Event for each parked move. That takes minutes,
// and must not be counted as a cost of the churn.
func (m *measurement) awaitEventsWritten(ctx context.Context) error {
	for {
		since := time.Now()
		if err := pause(ctx, settleTime); err != nil {
			return err
		}
		events, err := m.runner.cluster.Audit.Requests(func(r rig.Request) bool {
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
