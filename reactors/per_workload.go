package reactors

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// revisitNodes answers rule.Everything by queueing each wanted node as a subject of its own.
func revisitNodes(view *rule.View, wanted func(*cluster.Node) bool) []rule.Action {
	var actions []rule.Action
	for _, node := range view.Nodes() {
		if wanted(node) {
			actions = append(actions, rule.Revisit{Subject: rule.Subject{Node: node.Name}})
		}
	}
	return actions
}

// workloadRule is a balancing rule that judges whole workloads.
type workloadRule interface {
	// mayHaveCandidates is a cheap test that rules out most nodes without reading their pods.
	mayHaveCandidates(*cluster.Node) bool
	// isCandidate reports whether the pod is a reason to examine its workload.
	isCandidate(*cluster.Node, *cluster.Pod) bool
	// selectVictims picks from some of a workload's live pods, best victim first. stepFor builds the move of a victim,
	// or of a pod in the same line.
	selectVictims(view *rule.View, pods []*cluster.Pod) (victims []*cluster.Pod, stepFor stepBuilder)
}

type stepBuilder func(*cluster.Pod) *rule.Step

// reactByWorkload is React for a workloadRule. rule.Everything fans out to workloads, and only a workload leads to moves.
func reactByWorkload(r workloadRule, view *rule.View, subject rule.Subject) []rule.Action {
	if subject == rule.Everything {
		return revisitWorkloadsWithVictims(r, view)
	}
	candidates := candidatesOf(r, view, subject.Group)
	if !hasVictims(r, view, candidates) {
		return nil
	}
	attempts := newAttempts(view)
	lines := lineUp(view, candidates)
	for {
		moved := moveBestVictim(r, attempts, lines)
		if !moved {
			return attempts.actions()
		}
	}
}

// enqueueIfChanged names the workload of a candidate that has changed, as attempts requires.
func enqueueIfChanged(r workloadRule, view *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	pod := view.Pod(change.ID)
	node := view.Node(change.Node)
	if pod != nil && node != nil && pod.Workload != nil && r.isCandidate(node, pod) {
		enqueue(rule.Subject{Group: pod.Workload.ID})
	}
}

// revisitWorkloadsWithVictims leaves out the workloads that are in order. A change to one node seldom upsets many, and
// a look at each costs much less here than a decision of its own would.
func revisitWorkloadsWithVictims(r workloadRule, view *rule.View) []rule.Action {
	var actions []rule.Action
	seen := sets.New[string]()
	for _, node := range view.Nodes() {
		if !r.mayHaveCandidates(node) || !view.InScope(node) {
			continue
		}
		for _, pod := range node.Pods {
			if pod.Workload == nil || !pod.Live() || !r.isCandidate(node, pod) || seen.Has(pod.Workload.ID) {
				continue
			}
			seen.Insert(pod.Workload.ID)
			if hasVictims(r, view, candidatesOf(r, view, pod.Workload.ID)) {
				actions = append(actions, rule.Revisit{Subject: rule.Subject{Group: pod.Workload.ID}, Merged: true})
			}
		}
	}
	return actions
}

func candidatesOf(r workloadRule, view *rule.View, workloadID string) []*cluster.Pod {
	return slices.DeleteFunc(view.PodsOf(workloadID), func(pod *cluster.Pod) bool {
		node := view.Node(pod.Node)
		return !pod.Live() || !view.InScope(node) || !r.isCandidate(node, pod)
	})
}

func hasVictims(r workloadRule, view *rule.View, candidates []*cluster.Pod) bool {
	if len(candidates) == 0 {
		return false
	}
	victims, _ := r.selectVictims(view, candidates)
	return len(victims) > 0
}

// lineKey is shared by pods whose leaving would help equally, whatever else has moved.
type lineKey struct {
	node       string
	controller types.UID
	template   *cluster.Template
	rank       cluster.Rank
}

func lineOf(view *rule.View, pod *cluster.Pod) lineKey {
	return lineKey{node: pod.Node, controller: pod.ControllerUID, template: pod.Template, rank: view.Order.Rank(pod)}
}

// victimLines has the pods that have yet to be tried, in victim order. Only the first pod of each line is weighed
// for the next move, so that work grows with the workload's nodes and not with its replicas.
type victimLines map[lineKey][]*cluster.Pod

func lineUp(view *rule.View, candidates []*cluster.Pod) victimLines {
	lines := victimLines{}
	for _, pod := range candidates {
		key := lineOf(view, pod)
		lines[key] = append(lines[key], pod)
	}
	for _, line := range lines {
		sortVictims(view, line, noTieBreaker)
	}
	return lines
}

// moveBestVictim tries the victims until one may move, and reports whether one did.
func moveBestVictim(r workloadRule, attempts *attempts, lines victimLines) bool {
	view := attempts.draft.View
	var firsts []*cluster.Pod
	for _, line := range lines {
		if len(line) > 0 {
			firsts = append(firsts, line[0])
		}
	}
	// A rule may take the first pod of a kind to stand for the others, so the order must not be the map's.
	slices.SortFunc(firsts, func(a, b *cluster.Pod) int { return cmp.Compare(a.Key, b.Key) })
	victims, stepFor := r.selectVictims(view, firsts)
	for _, first := range victims {
		key := lineOf(view, first)
		for _, pod := range lines[key] {
			lines[key] = lines[key][1:]
			if !attempts.isWorthTrying(pod) {
				continue
			}
			moved := attempts.try(pod, stepFor)
			if moved {
				return true
			}
		}
	}
	return false
}
