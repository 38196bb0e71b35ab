package app

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/engine"
)

// syncedEngine is nil until the first lists are in.
func (a *app) syncedEngine() *engine.Engine {
	if !a.synced.Load() {
		return nil
	}
	return a.engine
}

// ready says why the view of the cluster cannot be acted on. It overlooks custom kinds, each of
// which holds back only its own pods.
func (a *app) ready() error {
	if !a.synced.Load() {
		return errors.New("not synced with the cluster")
	}
	var behind []string
	for kind, upToDate := range a.engine.Watches() {
		if !upToDate && cluster.BuiltIn(kind) {
			behind = append(behind, kind.Kind)
		}
	}
	if len(behind) > 0 {
		slices.Sort(behind)
		return fmt.Errorf("not synced with the cluster's %s objects", strings.Join(behind, ", "))
	}
	return nil
}
