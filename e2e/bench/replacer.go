package main

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const replaceEvery = 500 * time.Millisecond

// replacer stands in for the ReplicaSet controller, the scheduler and the kubelets, which would not fit on the machine
// at full size. Without replacements, Reflex's brake would stop the balancers after two moves.
type replacer struct {
	*objectFactory
	roster *roster
	pools  *passingPools
	seen   sets.Set[string]
}

// replaceEvicted replaces the roster's pods that Reflex has evicted since the last call.
func (r *replacer) replaceEvicted(ctx context.Context) error {
	evictions, err := r.cluster.Audit.Requests(func(request rig.Request) bool {
		return request.User == rig.ReflexAccount.User() && request.IsEviction() && request.Succeeded() && !r.seen.Has(request.Name)
	})
	if err != nil {
		return err
	}
	for _, eviction := range evictions {
		r.seen.Insert(eviction.Name)
		next, known := r.roster.reschedule(eviction.Name)
		if !known {
			continue
		}
		writes := r.changesOf(next)
		if err := r.store(ctx, writes[:]...); err != nil {
			return err
		}
		if err := r.pools.bindWaiting(ctx, next.pool); err != nil {
			return err
		}
	}
	return nil
}
