package guard

import (
	"cmp"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/internal/window"
)

// synced blocks while the records of a kind cannot be trusted.
func (r *review) synced(kind cluster.Kind) *rule.Block {
	if r.view.Source(kind) == cluster.Syncing {
		return rule.Blocked(rule.Syncing, "%s objects are still being listed", kind.Kind).Until(cluster.SourceChanged, kind.String())
	}
	if r.view.Stale(kind) {
		return rule.Blocked(rule.Stale, "the watch on %s objects is down or catching up", kind.Kind).Until(cluster.WatchResumed, kind.String())
	}
	return nil
}

func (r *review) viewCurrent() *rule.Block {
	return cmp.Or(r.synced(cluster.KindNode), r.synced(cluster.KindPod), r.synced(cluster.KindNamespace))
}

// noOutage uses the node controller's own test for when the fault is more likely
// the network's than the nodes'.
func (r *review) noOutage() *rule.Block {
	outage := func() bool {
		unready := r.view.UnreadyNodes()
		return unready >= 3 && 100*unready >= 55*len(r.view.Nodes())
	}
	if !outage() {
		return nil
	}
	return rule.Blocked(rule.Outage, "%d of %d nodes are not Ready", r.view.UnreadyNodes(), len(r.view.Nodes())).
		UntilAny(cluster.NodeScopeChanged, func(cluster.Change) bool { return !outage() })
}

func (r *review) notPaused() *rule.Block {
	paused := func(what string) *rule.Block { return rule.Blocked(rule.Paused, "%s is paused", what) }
	if home, _ := r.view.Namespace(r.home); home.PausesAll {
		return paused("Reflex").Until(cluster.NamespaceChanged, r.home)
	}
	if namespace, _ := r.view.Namespace(r.Pod.Namespace); namespace.Paused {
		return paused("namespace "+namespace.Name).Until(cluster.NamespaceChanged, namespace.Name)
	}
	if r.node != nil && r.node.Paused {
		return paused("node "+r.node.Name).Until(cluster.NodePauseChanged|cluster.NodeRemoved, r.node.Name)
	}
	for _, ancestor := range r.owners {
		if ancestor.Owner != nil && ancestor.Owner.Marks.Paused {
			return r.untilOwnersChange(paused(ancestor.String()))
		}
	}
	if r.Pod.Marks.Paused {
		return paused("the pod")
	}
	return nil
}

// annotated returns a setting from the pod, or else from its nearest owner that
// has it.
func annotated(pod *cluster.Pod, owners []cluster.Ancestor, setting func(*cluster.Marks) string) string {
	value := setting(&pod.Marks)
	for _, ancestor := range owners {
		if ancestor.Owner != nil {
			value = cmp.Or(value, setting(&ancestor.Owner.Marks))
		}
	}
	return value
}

func (r *review) inWindow() *rule.Block {
	if !r.Optional && !r.Periodic {
		return nil
	}
	windows := r.evictor.Windows
	if text := annotated(r.Pod, r.owners, func(m *cluster.Marks) string { return m.Windows }); text != "" {
		var err error
		if windows, err = window.Parse(text); err != nil {
			return r.untilOwnersChange(rule.Blocked(rule.BadAnnotation, "%s: %v", cluster.WindowAnnotation, err))
		}
	}
	if opens := windows.Opens(r.view.Now); opens.After(r.view.Now) {
		return r.untilOwnersChange(rule.Blocked(rule.OutsideWindow, "the next maintenance window opens on %s", opens.Format("Mon 2 Jan 15:04 MST"))).UntilTime(opens)
	}
	return nil
}
