package rig

import (
	"context"
	"fmt"
	"time"
)

const (
	pollInterval = 25 * time.Millisecond
	// patience is long because it only matters when something is already wrong.
	patience = time.Minute
)

// Until calls check until it returns nil. It gives up at the context's
// deadline, or after a minute if there is none, with check's last complaint.
func Until(ctx context.Context, what string, check func(context.Context) error) error {
	ctx, cancel := withPatience(ctx)
	defer cancel()
	var complaint error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, context.Cause(ctx), complaint)
		case <-time.After(pollInterval):
		}
	}
}

func withPatience(ctx context.Context) (context.Context, context.CancelFunc) {
	if _, bounded := ctx.Deadline(); bounded {
		return context.WithCancel(ctx)
	}
	return context.WithTimeout(ctx, patience)
}
