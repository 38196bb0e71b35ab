package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/controller/rules"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// ExplainPod says what the policy does with one pod. Like Plan, it leaves the world unusable.
func (w *World) ExplainPod(ctx context.Context, namespace, name string, progress func(moves int)) (*PodExplanation, error) {
	if displaced := w.displacedPod(namespace, name); displaced != nil {
		return explainDisplaced(*displaced), nil
	}
	past := w.Past.ofPod(namespace, name)
	pod := w.fake.reader.Pod(cluster.Key(namespace, name))
	if pod == nil && past.empty() {
		return nil, fmt.Errorf("there is no pod %q in namespace %q, and no record that Reflex moved one", name, namespace)
	}
	if pod == nil {
		return explainGone(namespace, name, past), nil
	}
	explanations, err := w.explain(ctx, []*cluster.Pod{pod}, progress)
	if err != nil {
		return nil, err
	}
	explanations[0].Past = past
	return &explanations[0], nil
}

func (w *World) displacedPod(namespace, name string) *Displaced {
	return find(w.displaced, func(displaced Displaced) bool { return displaced.Namespace == namespace && displaced.Pod == name })
}

// explain says as much about the pods as the world can tell.
func (w *World) explain(ctx context.Context, pods []*cluster.Pod, progress func(moves int)) ([]PodExplanation, error) {
	if w.seesOneNamespace() {
		return w.explainFromNamespace(pods), nil
	}
	explanations, _, err := explainPods(ctx, w, newPlayer(w, progress), pods)
	return explanations, err
}

func explainGone(namespace, name string, past Past) *PodExplanation {
	explanation := &PodExplanation{
		Namespace: namespace,
		Pod:       name,
		State:     "it is gone",
		Verdicts:  []Verdict{},
		Landing:   []string{},
		Gone:      true,
		Past:      past,
	}
	if len(past.History) > 0 {
		explanation.Node = past.History[len(past.History)-1].From
	}
	return explanation
}

func explainDisplaced(displaced Displaced) *PodExplanation {
	explanation := &PodExplanation{
		Namespace: displaced.Namespace,
		Pod:       displaced.Pod,
		Node:      displaced.From,
		State:     "its node is removed",
		Verdicts:  []Verdict{},
		Landing:   []string{},
	}
	if displaced.To == "" {
		explanation.LandingNote = destinationCell("", displaced.Replaced).Text
	} else {
		explanation.Landing = []string{displaced.To}
	}
	return explanation
}

// ExplainNode says what the policy does with a node and its pods. Like Plan, it leaves the world unusable.
func (w *World) ExplainNode(ctx context.Context, name string, progress func(moves int)) (*NodeExplanation, error) {
	node := w.fake.reader.Node(name)
	if node == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	explanation := &NodeExplanation{Node: name, Conditions: conditionsOf(node), Taints: []string{}}
	for _, taint := range node.Taints {
		explanation.Taints = append(explanation.Taints, taint.ToString())
	}
	pods := slices.DeleteFunc(slices.Clone(node.Pods), func(pod *cluster.Pod) bool { return pod.Assumed })
	slices.SortFunc(pods, func(a, b *cluster.Pod) int { return cmp.Compare(a.Key, b.Key) })
	p := newPlayer(w, progress)
	podExplanations, plan, err := explainPods(ctx, w, p, pods)
	if err != nil {
		return nil, err
	}
	explanation.Verdicts = nodeVerdicts(p.manual.Rules(), name)
	explanation.Pods = podExplanations
	i := slices.IndexFunc(plan.Nodes, func(change NodeChange) bool { return change.Name == name })
	explanation.change = plan.Nodes[i]
	explanation.Arrivals = slices.DeleteFunc(plan.Moves, func(move Move) bool { return move.To != name })
	explanation.Waiting = slices.DeleteFunc(plan.Blocked, func(blocked Blocked) bool {
		onAnotherNode := blocked.Node != "" && blocked.Node != name
		// A rule's block for the whole cluster names just one node, and the verdict has this node's own reason.
		hasVerdict := slices.ContainsFunc(explanation.Verdicts, func(verdict NodeVerdict) bool { return verdict.Strategy == blocked.Strategy })
		return blocked.Pod != "" || onAnotherNode || hasVerdict
	})
	return explanation, nil
}

// conditionsOf returns Ready or NotReady, and then the other conditions in alphabetical order.
func conditionsOf(node *cluster.Node) []string {
	conditions := []string{"Ready"}
	if !node.Ready {
		conditions[0] = "NotReady"
	}
	if node.Cordoned {
		conditions = append(conditions, "Cordoned")
	}
	if node.Retiring {
		conditions = append(conditions, "MarkedForRemoval")
	}
	if node.Paused {
		conditions = append(conditions, "Paused")
	}
	if node.Virtual {
		conditions = append(conditions, "Virtual")
	}
	return conditions
}

// explainPods asks the rules about the pods as they are now. It then plays the plan to see what becomes of them.
func explainPods(ctx context.Context, w *World, p *player, pods []*cluster.Pod) ([]PodExplanation, *Plan, error) {
	explanations := make([]PodExplanation, len(pods))
	opinions := make([][]rules.Opinion, len(pods))
	for i, pod := range pods {
		explanations[i] = describePod(w.fake, pod)
		if explanations[i].State == "" {
			opinions[i] = p.manual.Opinions(pod)
		}
		if pod.Node == "" && pod.FoundUnschedulable() {
			explanations[i].Room = roomVerdicts(p.manual.Rules(), pod)
			explanations[i].isUnschedulable = true
		}
	}
	plan, err := makePlan(ctx, p, w.displaced)
	if err != nil {
		return nil, nil, err
	}
	stillParked := p.manual.Parked()
	for i, pod := range pods {
		for _, opinion := range opinions[i] {
			explanations[i].Verdicts = append(explanations[i].Verdicts, verdictOf(pod, opinion, w.recorder, stillParked))
		}
	}
	return explanations, plan, nil
}

func newPodExplanation(fake *fakeCluster, pod *cluster.Pod) PodExplanation {
	explanation := PodExplanation{
		Namespace: pod.Namespace,
		Pod:       pod.Name(),
		Node:      pod.Node,
		Verdicts:  []Verdict{},
		Landing:   []string{},
	}
	switch {
	case pod.Node == "":
		explanation.State = "it has no node yet"
	case fake.reader.Node(pod.Node) == nil:
		explanation.State = "its node is gone"
	case pod.Leaving():
		explanation.State = "it is leaving already"
	}
	return explanation
}

// describePod fills in the parts of an explanation that do not depend on the rules.
func describePod(fake *fakeCluster, pod *cluster.Pod) PodExplanation {
	explanation := newPodExplanation(fake, pod)
	if pod.Node != "" {
		prediction := fake.predictReplacement(pod, moves.Eviction)
		explanation.Replacement = replacementOf(prediction)
		if !prediction.Expected() {
			explanation.LandingNote = "nothing would replace it"
			return explanation
		}
	}
	query := fake.schedulers.NewQuery(fake.reader, pod)
	for _, node := range query.TopScoredNodes() {
		explanation.Landing = append(explanation.Landing, node.Name)
	}
	explanation.LandingNote = query.Unknown
	if len(explanation.Landing) == 0 {
		_, fitError := query.FirstFit(fake.reader.Nodes(), query.Fit)
		if fitError != nil {
			explanation.LandingNote = fitError.String()
		}
	}
	return explanation
}

// verdictOf combines a rule's opinion of a pod before the plan with what happened to the pod in the plan.
func verdictOf(pod *cluster.Pod, opinion rules.Opinion, recorded *recorder, stillParked []rule.Parked) Verdict {
	byThisRule := func(why moves.Why) bool {
		return why.ProfileIndex == opinion.ProfileIndex && why.Strategy == opinion.Strategy
	}
	move := find(recorded.moves, func(move moves.Record) bool { return move.Victim.UID == pod.UID })
	blockOnPod := find(stillParked, func(parked rule.Parked) bool {
		return parked.Pod != nil && parked.Pod.UID == pod.UID && byThisRule(parked.Why)
	})
	blockOnNodeOrRule := find(stillParked, func(parked rule.Parked) bool {
		return parked.Pod == nil && byThisRule(parked.Why) && (parked.Retry.Node == pod.Node || parked.Retry.Node == "")
	})

	// A balancer may have passed over the pod because of this block.
	blockOnLikePod := find(stillParked, func(parked rule.Parked) bool {
		isBalancersPick := parked.Pod != nil && parked.Retry.Pod == "" && byThisRule(parked.Why)
		if !isBalancersPick {
			return false
		}
		isReplica := parked.Pod.Subject().Same(pod.Subject())
		picksAmongWorkloads := parked.Retry.Group == ""
		return isReplica || picksAmongWorkloads && parked.Pod.Node == pod.Node
	})

	verdict := Verdict{
		Profile:  opinion.Profile,
		Strategy: opinion.Strategy,
		Finding:  Stays,
		Reason:   opinion.Cause,
		Obstacle: obstacleOf(opinion.Block),
	}
	switch {
	case move != nil && byThisRule(move.Why):
		key := podAndRule{pod: pod.UID, profileIndex: opinion.ProfileIndex, strategy: opinion.Strategy}
		verdict.Finding = Moves
		verdict.Reason = move.Why.Cause
		verdict.To = move.To
		verdict.Obstacle = obstacleOf(recorded.firstBlocks[key])
	case blockOnPod != nil:
		verdict.Finding = IsBlocked
		verdict.Reason = blockOnPod.Why.Cause
		verdict.Obstacle = obstacleOf(blockOnPod.Block)
	case move != nil && opinion.Cause != "":
		verdict.Finding = Preempted
	case !opinion.InScope:
		verdict.Finding = OutOfScope
		verdict.Reason = "its node is not Ready, or is outside the nodeSelector"
		verdict.Obstacle = nil
	case opinion.SkipReason != "":
		verdict.Reason = opinion.SkipReason
	case blockOnNodeOrRule != nil:
		verdict.Reason = blockedOf(*blockOnNodeOrRule).Reason
	case blockOnLikePod != nil:
		verdict.Reason = fmt.Sprintf("it has not picked this pod, and its move of pod %s is blocked by %s",
			blockOnLikePod.Pod.Name(), obstacleOf(blockOnLikePod.Block))
	}
	return verdict
}

// find returns the first item that matches, or nil.
func find[T any](items []T, matches func(T) bool) *T {
	i := slices.IndexFunc(items, matches)
	if i < 0 {
		return nil
	}
	return &items[i]
}
