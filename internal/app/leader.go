package app

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var errLeaseLost = errors.New("lost the leader lease")

// whileLeader waits for the lease, and runs lead until ctx ends or the lease is
// lost. The lease is released only after lead has returned, so a standby does
// not start beside evictions that are still under way.
func whileLeader(ctx context.Context, config *rest.Config, e Election, fence *fence, log *zap.Logger, lead func(ctx, term context.Context)) error {
	identity := resourcelock.ResourceLockConfig{Identity: hostname() + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(e.Lock, e.Namespace, e.Name, identity, config, e.RenewDeadline)
	if err != nil {
		return err
	}
	electionCtx, stopRenewing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopRenewing()
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock:          &fencingLock{Interface: lock, fence: fence, term: e.RenewDeadline, expire: stopRenewing},
		LeaseDuration: e.LeaseDuration, RenewDeadline: e.RenewDeadline, RetryPeriod: e.RetryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return fmt.Errorf("--leader-elect: %w", err)
	}

	var election sync.WaitGroup
	election.Go(func() { elector.Run(electionCtx) })
	log.Info("Standing by for the lease", zap.String("lease", lock.Describe()))
	select {
	case term := <-won:
		leadCtx, stopLeading := context.WithCancel(ctx)
		context.AfterFunc(term, stopLeading)
		lead(leadCtx, term)
		stopLeading()
	case <-ctx.Done():
	}
	stopRenewing()
	election.Wait()
	if ctx.Err() == nil {
		return errLeaseLost
	}
	if elector.IsLeader() {
		release(context.WithoutCancel(ctx), lock, log)
	}
	return nil
}

// release lets a standby take over without waiting for the lease to run out.
// client-go's ReleaseOnCancel also tries this after a failed renewal, and keeps
// the leader going while it does.
func release(ctx context.Context, lock resourcelock.Interface, log *zap.Logger) {
	ctx, cancel := context.WithTimeout(ctx, shutdownTime)
	defer cancel()
	record, _, err := lock.Get(ctx)
	if err == nil && record.HolderIdentity == lock.Identity() {
		record.HolderIdentity, record.LeaseDurationSeconds = "", 1
		err = lock.Update(ctx, *record)
	}
	if err != nil {
		log.Warn("Cannot release the lease; it will run out instead", zap.Error(err))
	}
}
