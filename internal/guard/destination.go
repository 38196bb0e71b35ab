package guard

import (
	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/moves"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

var (
	ownNode     = placement.Is("the pod's own node")
	notReady    = placement.Is("not Ready")
	notSelected = placement.Is("outside the evictor's nodeSelector")
	notLasting  = placement.Is("virtual or marked for removal")
	noBetter    = placement.Is("no better")
)

// destination finds the node on which the move reserves room.
func (r *review) destination() *rule.Block {
	if !r.move.ExpectsReplacement {
		return r.needsNoNode()
	}
	if block := r.notPinned(); block != nil {
		return block
	}
	if r.prediction.BypassesScheduler {
		r.move.To = r.node.Name
		return nil
	}

	query := ask(r.view, r.move)
	if block := r.fitKnown(query); block != nil {
		return block
	}
	queries := []*placement.Query{query}
	node, misfits := query.First(r.view.Nodes(), r.suits(query))
	if node == nil && !r.mustFit() && r.move.Method != moves.Surge {
		// The replacement may wait for what the victim still holds.
		query = query.OnceGone()
		queries = append(queries, query)
		node, misfits = query.First(r.view.Nodes(), r.suits(query))
	}
	switch {
	case node != nil && (r.Optional || r.MustLand) && !r.AnyLanding:
		return r.landsWell(query)
	case node != nil:
		r.move.To = node.Name
		return nil
	case r.mustFit():
		return r.untilRoom(rule.Blocked(rule.NoRoom, "%v", misfits), queries, misfits)
	}
	if block := r.homeless(query, misfits); block != nil {
		return r.untilRoom(block, queries, misfits)
	}
	r.move.Unschedulable = true
	return nil
}

// needsNoNode is for a pod that nothing replaces. With nodeFit, a DaemonSet's pod stays all the
// same, as it fits on no other node.
func (r *review) needsNoNode() *rule.Block {
	if r.prediction.NodeGivenUp && r.evictor.NodeFit {
		return r.pinnedBlock()
	}
	return nil
}

func (r *review) notPinned() *rule.Block {
	if !r.prediction.Pinned || r.InPlace {
		return nil
	}
	return r.pinnedBlock()
}

func (r *review) pinnedBlock() *rule.Block {
	block := rule.Blocked(rule.Pinned, "its replacement could only come back to node %s", r.node.Name)
	return r.untilOwnersChange(block).Until(cluster.AnyNodeChange, r.node.Name)
}

func ask(view *rule.View, move *moves.Move) *placement.Query {
	if move.Method == moves.Surge {
		return view.Schedulers.AskBeside(view.State, move.Victim)
	}
	return view.Ask(move.Victim)
}

func (r *review) mustFit() bool { return r.evictor.NodeFit || r.MustFit || r.MustLand || r.Optional }

func (r *review) fitKnown(query *placement.Query) *rule.Block {
	for _, kind := range query.Reads {
		if block := r.synced(kind); block != nil {
			return block
		}
	}
	if query.Unknown == "" || !r.mustFit() {
		return nil
	}
	return r.untilOwnersChange(rule.Blocked(rule.UnknownFit, "where it could run is unknown: %s", query.Unknown)).
		UntilAny(cluster.ClaimChanged|cluster.VolumeChanged|cluster.SourceChanged, query.Outdated).
		Until(cluster.AnyNodeChange, r.node.Name)
}

// suits returns the test for a destination: the scheduler's, and then our own.
func (r *review) suits(query *placement.Query) func(*cluster.Node) placement.Misfit {
	return func(node *cluster.Node) placement.Misfit {
		if objection := r.unfit(node); objection != nil {
			return placement.Misfit{Objection: objection}
		}
		if misfit := query.Fit(node); !misfit.Fits() {
			return misfit
		}
		return placement.Misfit{Objection: r.unhelpful(node)}
	}
}

func (r *review) unfit(node *cluster.Node) *placement.Objection {
	switch {
	case node == r.node && (r.mustFit() || !r.InPlace):
		return ownNode
	case !node.Ready:
		return notReady
	case r.evictor.NodeFit && !r.evictor.Destinations.Matches(node.Labels):
		return notSelected
	case r.Optional && (node.Virtual || node.Retiring):
		return notLasting
	}
	return nil
}

func (r *review) unhelpful(node *cluster.Node) *placement.Objection {
	switch {
	case r.Helps != nil && !r.Helps(node):
		return noBetter
	case r.Opposed != nil:
		return r.Opposed(node)
	}
	return nil
}

// untilRoom wakes the move when a node may have come to suit it. A change to one
// node is tested against that node alone.
func (r *review) untilRoom(block *rule.Block, queries []*placement.Query, misfits *placement.Misfits) *rule.Block {
	for _, rival := range misfits.Rivals {
		block.Until(cluster.AnyPodChange, rival.Key)
	}
	block.UntilTime(misfits.Lapses)
	if len(misfits.Rivals) > 0 || r.Optional {
		block.Eventually(placement.FitChanges)
	}
	for _, query := range queries {
		query.DropIdleCounts()
		kinds, gate := query.OutdatedBy()
		block.UntilAnyThrough(gate, kinds, query.Outdated).UntilAnyThrough(query.NodeGate(), placement.OpeningChanges, func(change cluster.Change) bool {
			node := r.view.Node(change.Node)
			return node != nil && (query.Outdated(change) || r.suits(query)(node).Fits())
		})
	}
	return block
}
