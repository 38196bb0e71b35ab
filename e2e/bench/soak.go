package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	soakMinutes = 60
	// soakPeriod is the number of minutes over which samples are averaged, because the heap rises and falls.
	soakPeriod = 10
)

var soakLayout = layout{nodes: 200, pods: 6000}

// soakSample holds the values that must not grow during the soak, in the order of gaugeNames.
type soakSample [5]float64

var gaugeNames = [len(soakSample{})]string{"resident MiB", "heap goal MiB", "goroutines", "timers", "series"}

// measureSoak makes an hour's changes as fast as the control plane takes them.
func measureSoak(ctx context.Context, _ settings) error {
	return onCluster(ctx, soakLayout, func(a *trialRunner) error {
		policy, err := chartPolicy()
		if err != nil {
			return err
		}
		ours, reflex, err := startReflex(ctx, a.cluster, rig.Launch{Policy: policy})
		if err != nil {
			return err
		}
		if err := reflex.AwaitReady(ctx); err != nil {
			return err
		}
		c := newChurn(a)
		began := time.Now()
		periods := make([]soakSample, soakMinutes/soakPeriod)
		for minute := range soakMinutes {
			if minute%soakPeriod == 0 {
				progress(fmt.Sprintf("Minute %d of %d", minute, soakMinutes))
			}
			if err := c.runAtFullSpeed(ctx, 60*changesPerSecond); err != nil {
				return err
			}
			if err := a.cycleNodeAndNamespace(ctx, ours); err != nil {
				return err
			}
			sample, err := readGauges(ctx, reflex)
			if err != nil {
				return err
			}
			for i, value := range sample {
				periods[minute/soakPeriod][i] += value / soakPeriod
			}
		}
		fmt.Printf("\n%d changes to the pods of %d nodes, in %v. "+
			"In each minute's worth a node and a namespace\ncame, had %d pods evicted, and went.\n",
			soakMinutes*60*changesPerSecond, soakLayout.nodes, time.Since(began).Round(time.Second), podsPerCycle)
		return printSoak(periods)
	})
}

const podsPerCycle = 25

// cycleNodeAndNamespace adds a node and a namespace, has their pods evicted, and deletes both. The evictions
// also prove that Reflex has seen all earlier changes.
func (a *trialRunner) cycleNodeAndNamespace(ctx context.Context, c *contender) error {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("passing-", a.nextNode)}}
	t := trial{node: a.nextNode, taint: c.taint}
	for i := range podsPerCycle {
		t.victims = append(t.victims, workload{
			namespace:      namespace.Name,
			name:           fmt.Sprintf("passing-%d-%d", t.node, i),
			untoleratedKey: t.taint.Key,
			nodes:          []int{t.node},
		})
	}
	a.nextNode++
	err := errors.Join(
		a.cluster.AddNamespace(ctx, namespace.Name),
		a.cluster.AddNode(ctx, cordonedNode(t.node)),
		a.add(ctx, t.victims...),
	)
	if err != nil {
		return err
	}
	if _, err := a.run(ctx, c, t, 0); err != nil {
		return err
	}
	return errors.Join(
		a.remove(ctx, t.victims...),
		a.cluster.Client.CoreV1().Nodes().Delete(ctx, nodeName(t.node), metav1.DeleteOptions{}),
		a.cluster.Store(ctx, rig.Write{Object: namespace, Delete: true}),
	)
}

func readGauges(ctx context.Context, reflex *rig.Reflex) (soakSample, error) {
	metrics, err := reflex.Metrics(ctx)
	sum := func(name string) float64 { return metrics.Select(name, nil).Sum() }
	return soakSample{
		sum("process_resident_memory_bytes") / (1 << 20), sum("go_memstats_next_gc_bytes") / (1 << 20),
		sum("go_goroutines"), sum("reflex_timers"), float64(len(metrics)),
	}, err
}

func printSoak(periods []soakSample) error {
	table := newTable()
	fmt.Fprint(table, "\nmean of minutes")
	for period := range periods {
		fmt.Fprintf(table, "\t%d-%d", period*soakPeriod+1, (period+1)*soakPeriod)
	}
	var targets []target
	for i, name := range gaugeNames {
		fmt.Fprint(table, "\n", name)
		var values []float64
		for _, period := range periods {
			fmt.Fprintf(table, "\t%.1f", period[i])
			values = append(values, period[i])
		}
		firstHalf := slices.Max(values[:len(values)/2])
		growth := values[len(values)-1] / max(firstHalf, 1)
		targets = append(targets, target{name + " at the end, over the first half's highest", "%.2fx", growth, 1.1})
	}
	fmt.Fprintln(table)
	return errors.Join(table.Flush(), printTargets(targets...))
}
