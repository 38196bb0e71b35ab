package main

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// A task changes the cluster until done is closed. Unlike a cancelled context, that lets it finish a series of writes.
type task func(ctx context.Context, done <-chan struct{}) error

// beside runs the tasks for as long as measure takes.
func beside(ctx context.Context, measure func(context.Context) error, tasks ...task) error {
	group, ctx := errgroup.WithContext(ctx)
	done := make(chan struct{})
	for _, run := range tasks {
		group.Go(func() error { return run(ctx, done) })
	}
	group.Go(func() error {
		defer close(done)
		return measure(ctx)
	})
	return group.Wait()
}

// every returns a task that calls do at once, and then after each period.
func every(period time.Duration, do func(context.Context) error) task {
	return func(ctx context.Context, done <-chan struct{}) error {
		ticker := time.NewTicker(period)
		defer ticker.Stop()
		for {
			if err := do(ctx); err != nil {
				return err
			}
			select {
			case <-ticker.C:
			case <-done:
				return nil
			}
		}
	}
}
