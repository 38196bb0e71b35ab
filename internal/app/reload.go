package app

import (
	"bytes"
	"context"
	"path/filepath"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/zap"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
)

const (
	// writeTime lets whoever writes the file finish. Half a policy can be valid, and
	// lack its protections.
	writeTime = 300 * time.Millisecond
	// reloadRetry is for a policy that is valid, but could not be looked up in the cluster.
	reloadRetry = 30 * time.Second
)

// reloadOnChange follows the policy file until ctx ends. current is its content so far.
func (a *app) reloadOnChange(ctx context.Context, current []byte) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		a.log.Warn("Cannot watch the policy file, so a change needs a restart", zap.Error(err))
		return
	}
	defer watcher.Close()
	// It may have changed since it was read.
	due := time.NewTimer(0)
	defer due.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-watcher.Events:
			if a.touchesPolicy(event.Name) {
				due.Reset(writeTime)
			}
		case <-watcher.Errors: // events were lost
			due.Reset(writeTime)
		case <-due.C:
			a.watchFolders(watcher)
			data, err := a.read()
			if err == nil && bytes.Equal(data, current) {
				continue
			}
			var retry bool
			if err == nil {
				retry, err = a.reload(ctx, data)
			}
			if current = data; retry {
				current = nil
				due.Reset(reloadRetry)
			}
			if a.metrics.ObserveReload(err == nil); err != nil {
				a.log.Error("Keeping the last good policy", zap.Error(err))
			}
		}
	}
}

// touchesPolicy also knows the link by which a mounted ConfigMap is swapped.
func (a *app) touchesPolicy(path string) bool {
	target, _ := filepath.EvalSymlinks(a.PolicyFile)
	name := filepath.Base(path)
	return name == filepath.Base(a.PolicyFile) || name == filepath.Base(target) || name == "..data"
}

// watchFolders watches folders because a file that is replaced is another file.
func (a *app) watchFolders(watcher *fsnotify.Watcher) {
	if err := watcher.Add(filepath.Dir(a.PolicyFile)); err != nil {
		a.log.Warn("Cannot watch the policy file, so a change needs a restart", zap.Error(err))
	}
	if target, err := filepath.EvalSymlinks(a.PolicyFile); err == nil {
		_ = watcher.Add(filepath.Dir(target)) // it may be gone again, which is another event
	}
}

func (a *app) reload(ctx context.Context, data []byte) (retry bool, err error) {
	p, err := a.load(data, a.log)
	if err != nil {
		return false, err
	}
	if err := resolvePriorityClasses(p, a.clients.priorities(ctx)); err != nil {
		return true, err
	}
	sources, err := newLoadSources(a.clients, p)
	if err != nil {
		return true, err
	}
	if settingsOf(p) != settingsOf(a.policy) {
		a.log.Warn("Leader election, addresses, the client's settings and the end of a dry run need a restart")
	}
	a.engine.Update(func(*cluster.State) {
		a.reporter.FailureEvents = p.FailureEvents
		a.recordJobsFor(p)
	})
	a.pollers.stop()
	a.engine.SetPolicy(p, limitWindow(a.Options, p, a.log))
	a.pollers.restart(ctx, a, sources)
	return false, nil
}

func settingsOf(p *policy.Policy) (settings policy.Process) {
	if p.Process != nil {
		settings = *p.Process
	}
	settings.Interval.Duration = 0 // it is taken over
	return settings
}
