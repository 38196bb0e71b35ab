package reactors

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// evenCount moves pods from the fullest nodes to those that have at least two fewer,
// whatever they request.
type evenCount struct{ policy.Selection }

func (r *evenCount) Concerns(_ *rule.View, change cluster.Change, concerned func(rule.Subject)) {
	if change.Node != "" && change.Is(utilizationChanges) || change.Is(cluster.OwnerChanged) {
		concerned(rule.Everything)
	}
}

func (r *evenCount) React(view *rule.View, subject rule.Subject) iter.Seq[*rule.Proposal] {
	return func(yield func(*rule.Proposal) bool) {
		tried := map[*cluster.Pod]bool{}
		for moved := subject == rule.Everything; moved; {
			moved = false
			for pod := range r.crowded(view) {
				if tried[pod] {
					continue
				}
				if tried[pod] = true; !yield(r.propose(view, pod)) {
					return
				}
				if moved = pod.Leaving(); moved {
					break
				}
			}
		}
	}
}

// crowded returns the pods that could use an emptier node, from the fullest node on.
func (r *evenCount) crowded(view *rule.View) iter.Seq[*cluster.Pod] {
	nodes := slices.DeleteFunc(slices.Clone(view.Nodes()), func(node *cluster.Node) bool { return !view.InScope(node) || node.Virtual })
	slices.SortStableFunc(nodes, func(a, b *cluster.Node) int { return cmp.Compare(b.Tenants, a.Tenants) })
	return func(yield func(*cluster.Pod) bool) {
		for _, from := range nodes {
			first := slices.IndexFunc(nodes, func(node *cluster.Node) bool { return node.Tenants <= from.Tenants-2 })
			if first < 0 {
				return
			}
			for _, pod := range candidates(view, rule.Subject{Node: from.Name}, &r.Selection, nil) {
				query := view.Schedulers.AskOfNodes(view.State, pod)
				if pod.Tenant() && slices.ContainsFunc(nodes[first:], func(to *cluster.Node) bool { return query.Admit(to).Fits() }) && !yield(pod) {
					return
				}
			}
		}
	}
}

func (r *evenCount) propose(view *rule.View, pod *cluster.Pod) *rule.Proposal {
	count := view.Node(pod.Node).Tenants
	return &rule.Proposal{
		Pod: pod, Cause: fmt.Sprintf("node %s has %d pods, and another at least two fewer", pod.Node, count), Optional: true,
		Helps: func(node *cluster.Node) bool { return view.InScope(node) && node.Tenants <= count-2 },
		Futile: func(node *cluster.Node) bool {
			return view.InScope(node) && countArrived(node, (*cluster.Pod).Tenant) >= count
		},
	}
}

func (r *evenCount) Objects(view *rule.View, move *rule.Proposal) func(*cluster.Node) bool {
	from := view.Node(move.Pod.Node)
	if move.Mends || !view.InScope(from) {
		return nil
	}
	return func(to *cluster.Node) bool { return view.InScope(to) && to.Tenants >= from.Tenants }
}
