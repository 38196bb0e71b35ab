package reactors

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// minPodCountGap is how many more pods a node must have than the destination. With a gap of one, a
// move would only swap the two counts.
const minPodCountGap = 2

// evenCount is the rule EvenPodCount. It moves pods from the nodes with the most pods to nodes that
// have at least two fewer, whatever the pods request.
type evenCount struct{ policy.Selection }

func (r *evenCount) Describe() rule.Descriptor {
	return rule.Descriptor{Spreads: &rule.Spreading{Relative: true}, VetoDestination: r.vetoDestination, SkipReason: r.SkipReason}
}

func (r *evenCount) KeysFor(_ *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	if affectsUtilization(change) || change.Is(cluster.OwnerChanged|cluster.PodChanged) {
		enqueue(rule.Everything)
	}
}

// React plans in a draft, because each move changes which node has the most pods. It takes one pod from each of
// the fullest nodes, then one from each node that has as many as those have now, and so on.
func (r *evenCount) React(view *rule.View, subject rule.Subject) []rule.Action {
	if subject != rule.Everything {
		return nil
	}
	pass := &levelling{
		evenCount: r,
		attempts:  newAttempts(view),
		tried:     sets.New[cluster.PodID](),
		confined:  sets.New[nodeChoice](),
	}
	mostPods := 0
	for _, node := range view.Nodes() {
		mostPods = max(mostPods, node.PodsToDrain)
	}
	for count := mostPods; !pass.ended; count-- {
		pass.emptier = positionsUpTo(pass.draft.View, count-minPodCountGap)
		if len(pass.emptier) == 0 {
			break
		}
		pass.relieveNodesWith(count)
	}
	return pass.actions()
}

// levelling is one decision of evenCount. It names a node by its position in Nodes, which no move changes.
type levelling struct {
	*evenCount
	*attempts
	tried sets.Set[cluster.PodID]
	// emptier are the nodes that had few enough pods for those of the nodes whose turn it is.
	emptier []int
	// confined are the choices that allow none of the emptier nodes. Those only get fewer as the decision goes on.
	confined sets.Set[nodeChoice]
}

// nodeChoice is what decides which nodes a pod could run on, unless it names its node.
type nodeChoice struct {
	scheduler string
	terms     *cluster.NodeTerms
}

func nodeChoiceOf(pod *cluster.Pod) nodeChoice {
	return nodeChoice{scheduler: pod.Scheduler, terms: pod.NodeTerms}
}

func countsPods(view *rule.View, node *cluster.Node) bool { return view.InScope(node) && !node.Virtual }

// positionsUpTo returns the positions of the nodes that have at most so many pods.
func positionsUpTo(view *rule.View, count int) []int {
	var positions []int
	for position, node := range view.Nodes() {
		if node.PodsToDrain <= count && countsPods(view, node) {
			positions = append(positions, position)
		}
	}
	return positions
}

func (l *levelling) relieveNodesWith(count int) {
	view := l.draft.View
	for position := range view.Nodes() {
		node := view.Nodes()[position]
		// A stand-in is no reason to evict, because its replacement may land elsewhere.
		if node.PodsToDrain == count && !node.HasStandIns() && countsPods(view, node) && !l.ended {
			l.moveOneFrom(node)
		}
	}
}

// moveOneFrom tries the node's pods that have not been tried yet until one may move.
func (l *levelling) moveOneFrom(node *cluster.Node) {
	view := l.draft.View
	mostPods := node.PodsToDrain - minPodCountGap
	var pods []*cluster.Pod
	for _, pod := range node.Pods {
		// Once the cluster is balanced, nearly every pod is confined. Testing for that first saves reading the rest of the pod.
		mayGo := !l.confined.Has(nodeChoiceOf(pod)) && !pod.Assumed && pod.NeedsDrain()
		if mayGo && l.isWorthTrying(pod) && l.Selects(pod.Namespace, pod.Labels) {
			pods = append(pods, pod)
		}
	}
	sortVictims(view, pods, noTieBreaker)
	for _, pod := range pods {
		if l.tried.Has(pod.ID()) || !l.isWorthTrying(pod) {
			continue
		}
		couldRun := l.findEmptierNode(pod, mostPods)
		if !couldRun {
			continue
		}
		l.tried.Insert(pod.ID())
		moved := l.try(pod, func(pod *cluster.Pod) *rule.Step { return l.stepFor(view, pod) })
		if moved {
			return
		}
	}
}

// findEmptierNode reports whether a node with at most so many pods suits the pod, leaving aside the pods that are there.
func (l *levelling) findEmptierNode(pod *cluster.Pod, mostPods int) bool {
	view := l.draft.View
	choice := nodeChoiceOf(pod)
	if l.confined.Has(choice) {
		return false
	}
	query := view.Schedulers.NewNodeQuery(view.Reader, pod)
	nodes := view.Nodes()
	found := slices.ContainsFunc(l.emptier, func(position int) bool {
		return nodes[position].PodsToDrain <= mostPods && query.FitIgnoringPods(nodes[position]).Fits()
	})
	if !found && pod.NamedNode == "" && !view.TemplateNamesNode(pod) {
		l.confined.Insert(choice)
	}
	return found
}

func (r *evenCount) stepFor(view *rule.View, pod *cluster.Pod) *rule.Step {
	sourceCount := view.Node(pod.Node).PodsToDrain
	return &rule.Step{
		Pod:     pod,
		Cause:   fmt.Sprintf("node %s has %d pods, and another at least two fewer", pod.Node, sourceCount),
		Purpose: rule.Rebalance,
		Destination: rule.Destination{
			FillsUp: true,
			Improves: func(view *rule.View, node *cluster.Node) bool {
				return view.InScope(node) && node.PodsToDrain <= sourceCount-minPodCountGap
			},
			Ineffective: func(view *rule.View, node *cluster.Node) bool {
				return view.InScope(node) && countBoundPods(node, (*cluster.Pod).NeedsDrain) >= sourceCount
			},
		},
	}
}

// vetoDestination keeps other rules from moving a pod to a node that has at least as many pods as its own.
func (r *evenCount) vetoDestination(view *rule.View, step *rule.Step) func(*cluster.Node) bool {
	from := view.Node(step.Pod.Node)
	if step.Purpose == rule.FixConstraint || !view.InScope(from) {
		return nil
	}
	return func(to *cluster.Node) bool {
		return view.InScope(to) && to.PodsToDrain >= view.Node(from.Name).PodsToDrain
	}
}
