package guard

import (
	"slices"
	"strings"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/config"
	"github.com/reflex-descheduler/reflex/internal/placement"
	"github.com/reflex-descheduler/reflex/internal/rule"
)

// View returns a rule's view of the live store. The caller keeps its Now up to date.
func (g *Guard) View(r *config.Rule) *rule.View {
	return &rule.View{
		Reader:   g.store.Reader,
		Moves:    &g.moves.Index,
		Now:      g.clock.Now(),
		Settings: &r.Settings,
		Guard:    advisor{checker: &g.Checker, rule: r},
	}
}

// Snapshot is a rule's view of the store, the moves and the guard as they were at one instant. It may
// be used on another goroutine while those change.
type Snapshot struct {
	View *rule.View

	store    *cluster.Snapshot
	original *Guard
}

// Snapshot takes one. Until it is closed, each write copies what it touches.
func (g *Guard) Snapshot(r *config.Rule) *Snapshot {
	store := g.store.Snapshot()
	checker := g.Checker
	checker.writer = g.writer.Snapshot()

	view := g.View(r)
	view.Reader = store.Reader
	view.Moves = g.moves.Snapshot(store.Reader)
	view.Guard = advisor{checker: &checker, rule: r}
	return &Snapshot{View: view, store: store, original: g}
}

// Close ends the snapshot. The caller must have the guard to itself.
func (s *Snapshot) Close() {
	s.store.Close()
	s.original.writer.CloseSnapshot()
}

// fork returns a Guard that commits to a fork of what the view shows, and points the view at that fork.
func (c *Checker) fork(view *rule.View, r *config.Rule) *Guard {
	store := view.Fork()
	forked := &Guard{Checker: *c, store: store, moves: view.Moves.Fork(store, c.clock)}
	forked.writer = c.writer.Fork()
	forked.buckets = forkBuckets(c.buckets)

	view.Reader = store.Reader
	view.Moves = &forked.moves.Index
	view.Guard = advisor{checker: &forked.Checker, rule: r}
	return forked
}

// advisor is the rule.Guard of one rule.
type advisor struct {
	checker *Checker
	rule    *config.Rule
}

func (a advisor) Probe(view *rule.View, step *rule.Step) *rule.Block {
	return a.checker.Probe(view, a.rule, step)
}

func (a advisor) CheckLimits(view *rule.View, pods []*cluster.Pod) *rule.Block {
	return a.checker.checkLimitsFor(pods, view.Now)
}

func (a advisor) Destinations(view *rule.View, step *rule.Step) rule.Destinations {
	return destinations{a.checker.newReview(view, a.rule.Evictor, step, nil)}
}

func (a advisor) Distinction(view *rule.View, pod *cluster.Pod) rule.Distinction {
	var pdbs []string
	for _, pdb := range view.PDBs(pod) {
		pdbs = append(pdbs, pdb.Key)
	}
	_, hasProtectedPVC := firstProtectedPVC(view, a.rule.Evictor, pod)
	return rule.Distinction{
		MatchesEvictorLabels: a.rule.Evictor.Labels.Matches(pod.Labels),
		HasProtectedPVC:      hasProtectedPVC,
		PDBs:                 strings.Join(pdbs, " "),
	}
}

func (a advisor) Fork(view *rule.View) rule.Sandbox {
	return sandbox{guard: a.checker.fork(view, a.rule), view: view, rule: a.rule}
}

type destinations struct{ review *review }

func (d destinations) Allows(node *cluster.Node) bool {
	return whyUnusable(d.review, node) == nil && whyUnhelpful(d.review, node) == nil
}

func (d destinations) Objection(node *cluster.Node) *placement.FilterReason {
	return d.review.conflicts.on(node)
}

// sandbox is the rule.Sandbox of one rule.Draft.
type sandbox struct {
	guard *Guard
	view  *rule.View
	rule  *config.Rule
}

func (s sandbox) Try(plan rule.Plan) *rule.Block {
	verdict := s.guard.Check(s.view, s.rule, plan, s.view.Now)
	if verdict.Obsolete {
		return rule.Blocked(rule.Syncing, "the pod is leaving already")
	}
	s.guard.Commit(s.view, verdict)
	if verdict.Block != nil {
		verdict.Block.Portable = len(plan.Steps) == 1 && isPortable(verdict)
	}
	return verdict.Block
}

// isPortable reports whether a fork's verdict on one step is worth keeping, and can be. A bad landing takes the scores
// of all nodes to find again. A hint's own test would read the fork, and a lifted back-off has to be committed.
func isPortable(verdict Verdict) bool {
	readsFork := func(hint rule.QueueingHint) bool { return hint.If != nil || hint.Prefilter != nil }
	return verdict.Block.Reason == rule.BadLanding &&
		!slices.ContainsFunc(verdict.Block.Hints, readsFork) &&
		len(verdict.steps[0].liftedBackOffs) == 0
}

func (s sandbox) Assign(action rule.AssignNode) {
	s.guard.store.Assume().Assign(action.Node, action.Assignment)
}
