package reactors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/planner"
	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// makeRoom is the rule MakeRoom. It moves running pods so that a Pending pod fits.
//
// Each Pending pod is a subject of its own, with its key as the Group. Its answer is a reason to wait, or the role
// Reserved for a node. rule.Everything carries out that node's plan. Only one node is reserved at a time, because the
// toleration that lets a pod in would let it into any reserved node.
type makeRoom struct {
	// Selection picks the Pending pods. The evictor says which pods may be moved for them.
	policy.Selection
	NodeSelector string          `json:"nodeSelector"`
	PendingFor   metav1.Duration `json:"pendingFor"`
	MaxMoves     uint32          `json:"maxMoves"`
	Timeout      metav1.Duration `json:"timeout"`
	Steering     bool            `json:"steering"`

	selector labels.Selector
}

const (
	// maxMaxMoves bounds the depth of the search.
	maxMaxMoves = 32
	// restAfterHold is how long a pod that did not get its room is left alone, and the node too.
	restAfterHold = 30 * time.Minute
)

func defaultMakeRoom() *makeRoom {
	return &makeRoom{
		PendingFor: metav1.Duration{Duration: 30 * time.Second},
		MaxMoves:   8,
		Timeout:    metav1.Duration{Duration: 10 * time.Minute},
		Steering:   true,
	}
}

func (r *makeRoom) Complete(path *field.Path) field.ErrorList {
	errs := r.Selection.Complete(path)
	r.selector = policy.ParseSelector(r.NodeSelector, path.Child("nodeSelector"), &errs)
	errs = append(errs, policy.NotNegative(r.PendingFor, path.Child("pendingFor"))...)
	errs = append(errs, validatePositive(r.Timeout, path.Child("timeout"))...)
	if r.MaxMoves < 1 || r.MaxMoves > maxMaxMoves {
		errs = append(errs, field.Invalid(path.Child("maxMoves"), r.MaxMoves, fmt.Sprintf("must be from 1 to %d", maxMaxMoves)))
	}
	return errs
}

func (r *makeRoom) Describe() rule.Descriptor {
	return rule.Descriptor{
		Steers:          r.Steering,
		NeedsScaleUps:   true,
		LeadTime:        r.PendingFor.Duration,
		PlanTime:        r.Timeout.Duration,
		RoomFor:         r.roomFor,
		VetoDestination: r.vetoDestination,
	}
}

func (r *makeRoom) Reach() rule.Reach {
	return rule.Reach{Node: func(node *cluster.Node) bool { return r.selector.Matches(node.Labels) }}
}

// KeysFor only has to notice the pods. Everything else wakes the Wait that each subject ends with.
func (r *makeRoom) KeysFor(view *rule.View, change cluster.Change, enqueue func(rule.Subject)) {
	pod := change.Pod
	if change.Is(cluster.PodAdded|cluster.PodChanged) && change.Node == "" {
		pod = view.Pod(change.ID)
	}
	if pod != nil && pod.Node == "" && pod.FoundUnschedulable() {
		enqueue(rule.Everything)
	}
}

// planChanges leaves out only the changes that no plan depends on.
const planChanges = ^(cluster.LoadPolled | cluster.LoadCrossed | cluster.PodRestarted)

func (r *makeRoom) React(view *rule.View, subject rule.Subject) []rule.Action {
	draft := rule.NewDraft(view)
	switch {
	case subject == rule.Everything:
		r.continueHold(draft)
		for _, pod := range r.pendingPods(draft.View) {
			draft.Add(rule.Revisit{Subject: rule.Subject{Group: pod.Key}, UnlessParked: true})
		}
	case subject.Group != "":
		r.serve(draft, subject.Group)
	}
	return draft.Actions()
}

// pendingPods returns the selected pods that a scheduler has refused, in the order in which they are served.
func (r *makeRoom) pendingPods(view *rule.View) []*cluster.Pod {
	pods := slices.DeleteFunc(view.Unschedulable(), func(pod *cluster.Pod) bool { return !r.Selects(pod.Namespace, pod.Labels) })
	slices.SortStableFunc(pods, func(a, b *cluster.Pod) int {
		return cmp.Or(cmp.Compare(b.Priority, a.Priority), a.PendingSince().Compare(b.PendingSince()))
	})
	return pods
}

// serve reserves a node for one Pending pod, or says why not.
func (r *makeRoom) serve(draft *rule.Draft, key string) {
	view := draft.View
	pending := r.pendingPods(view)
	position := slices.IndexFunc(pending, func(pod *cluster.Pod) bool { return pod.Key == key })
	if position < 0 {
		return
	}
	pod := pending[position]
	wait := func(block *rule.Block) { draft.Add(waitOf(pod, block)) }
	held := reservedNode(view)
	if held == nil || !reservedFor(held).Same(pod) {
		if ahead := r.likePodAhead(view, pod, pending[:position]); ahead != nil {
			draft.Add(waitBehind(ahead, pod))
			return
		}
	}
	if held != nil {
		wait(rule.Blocked(rule.Concurrency, "room is being made on node %s for pod %s", held.Name, reservedFor(held).Key).
			WithRemedy("wait; room is made for one pod at a time").
			Until(cluster.NodeRoleChanged|cluster.NodeRemoved, held.Name))
		return
	}
	if room := r.roomOfEarlierLeader(view, pod); room != nil {
		reserve(draft, room, pod)
		return
	}
	if block := cmp.Or(r.checkPendingFor(view, pod), checkNeedsRoom(view, pod)); block != nil {
		wait(block.Eventually(planChanges))
		return
	}
	room, block := r.findRoom(view, pod)
	if block != nil {
		wait(block.Eventually(planChanges))
		return
	}
	reserve(draft, room, pod)
}

func waitOf(pod *cluster.Pod, block *rule.Block) rule.Wait {
	return rule.Wait{Cause: "pod " + pod.Key + " is Pending", Block: block.Until(cluster.AnyPodChange|cluster.ScaleUpChanged, pod.Key)}
}

func reserve(draft *rule.Draft, room *rule.Room, pod *cluster.Pod) {
	draft.Put(room.Node, planner.Reservation(draft.View, room, pod))
	draft.Add(rule.Revisit{Subject: rule.Everything})
}

// roomOfEarlierLeader returns the room for which victims were evicted before a restart, if they are still terminating.
// The pod's toleration is what shows that there was such a plan.
func (r *makeRoom) roomOfEarlierLeader(view *rule.View, pod *cluster.Pod) *rule.Room {
	if !pod.MayTolerate(cluster.Reserved) || checkUnserved(view, pod) != nil {
		return nil
	}
	room := roomBeingVacated(view, pod)
	if room == nil {
		return nil
	}
	node := view.Node(room.Node)
	_, resting := restsUntil(view, node)
	if resting || !r.covers(view, node) || view.NewQuery(pod).FitsWithoutSteering(node) {
		return nil
	}
	return room
}

func (r *makeRoom) checkPendingFor(view *rule.View, pod *cluster.Pod) *rule.Block {
	due := pod.PendingSince().Add(r.PendingFor.Duration)
	if !due.After(view.Now) {
		return nil
	}
	return rule.Blocked(rule.Settling, "it has not been unschedulable for %v yet", r.PendingFor.Duration).
		WithRemedy("wait, or lower the rule's pendingFor").
		UntilTime(due)
}

// roomFor leaves out pendingFor, which only a running Reflex waits for.
func (r *makeRoom) roomFor(view *rule.View, pod *cluster.Pod) (*rule.Room, *rule.Block) {
	if !r.Selects(pod.Namespace, pod.Labels) {
		return nil, rule.Blocked(rule.NotCandidate, "the rule's namespaces and labelSelector do not select it").WithRemedy("widen them")
	}
	if block := checkNeedsRoom(view, pod); block != nil {
		return nil, block
	}
	return r.findRoom(view, pod)
}

func (r *makeRoom) findRoom(view *rule.View, pod *cluster.Pod) (*rule.Room, *rule.Block) {
	var restEnds time.Time
	mayHold := func(view *rule.View, node *cluster.Node) bool {
		until, resting := restsUntil(view, node)
		if resting {
			restEnds = cluster.Earliest(restEnds, until)
		}
		return !resting && r.covers(view, node)
	}
	room, block := planner.FindRoom(view, r.goal(pod), planner.RoomRequest{Pod: pod, MaxMoves: int(r.MaxMoves), MayHold: mayHold})
	if block != nil {
		block.UntilTime(restEnds)
	}
	return room, block
}

func (r *makeRoom) covers(view *rule.View, node *cluster.Node) bool {
	return view.InScope(node) && !node.Virtual && r.selector.Matches(node.Labels)
}

func (r *makeRoom) goal(pending *cluster.Pod) *planner.Goal {
	return &planner.Goal{
		Cause: func(*cluster.Pod) string { return "it makes room for Pending pod " + pending.Key },
		Holds: func(view *rule.View, pod *cluster.Pod) *rule.Block {
			if !r.covers(view, view.Node(pod.Node)) {
				return rule.Blocked(rule.NotCandidate, "the rule does not cover its node")
			}
			return nil
		},
		Receives:  func(view *rule.View, node *cluster.Node) bool { return view.InScope(node) },
		MayRefill: true,
		Steering:  r.Steering,
		MayTaint:  r.covers,
	}
}

// vetoDestination keeps other rules from filling the room, also while the node has no taint.
func (r *makeRoom) vetoDestination(view *rule.View, _ *rule.Step) func(*cluster.Node) bool {
	return func(node *cluster.Node) bool { return view.Assignment(node).Role == cluster.Reserved }
}
