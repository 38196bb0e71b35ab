package rules

import (
	"testing"
	"time"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

func TestASearchGoesRoundUntilTheClusterStandsStill(t *testing.T) {
	s := searches{byKey: map[rule.Key]*search{}}
	var key rule.Key
	now := build.Epoch
	s.start(key, now)
	if turn := s.beginTurn(key, now); turn != (rule.Search{}) {
		t.Fatalf("got %+v before the pause", turn)
	}
	for i, tc := range []struct {
		wantSkip int
		left     *rule.PassedOver
		change   cluster.ChangeKind
	}{
		{wantSkip: 0, left: &rule.PassedOver{Searched: 32}, change: cluster.NodeAdded},
		{wantSkip: 32, left: &rule.PassedOver{}}, // The slow start blocks every move.
		{wantSkip: 32},
		{wantSkip: 0, left: &rule.PassedOver{Searched: 32}},
		{wantSkip: 32},
	} {
		now = now.Add(searchPause)
		want := rule.Search{Skip: tc.wantSkip, Tries: searchTries}
		if got := s.beginTurn(key, now); got != want {
			t.Fatalf("turn %d is %+v, want %+v", i, got, want)
		}
		s.endTurn(key, tc.left, now, 0)
		s.observe(cluster.Change{Kind: tc.change})
	}
	if len(s.byKey) > 0 {
		t.Error("the search goes on")
	}
}

func TestSearchesTakeTurns(t *testing.T) {
	s := searches{byKey: map[rule.Key]*search{}}
	first := rule.Key{Subject: rule.Subject{Group: "first"}}
	second := rule.Key{Subject: rule.Subject{Group: "second"}}
	s.start(first, build.Epoch)
	s.start(second, build.Epoch)
	if due := s.byKey[second].due.Sub(build.Epoch); due != 2*time.Second {
		t.Errorf("the second search is due after %v, want 2s", due)
	}
}

func TestASearchStartsOverIfABlockThatItMetMayHaveBeenLifted(t *testing.T) {
	for change, wantAnotherRound := range map[cluster.ChangeKind]bool{cluster.PDBChanged: true, cluster.LoadPolled: false} {
		s := searches{byKey: map[rule.Key]*search{}}
		var key rule.Key
		s.start(key, build.Epoch)
		now := build.Epoch.Add(searchPause)
		s.beginTurn(key, now)
		s.byKey[key].awaited.add(rule.Blocked(rule.DisruptionBudget, "held").Until(cluster.PDBChanged, "default/web"))
		s.endTurn(key, &rule.PassedOver{Searched: searchTries}, now, 0)

		s.observe(cluster.Change{Kind: change})
		now = now.Add(searchPause)
		s.beginTurn(key, now)
		s.endTurn(key, nil, now, 0)
		if got := len(s.byKey) > 0; got != wantAnotherRound {
			t.Errorf("after a change of kind %v, another round is due: %t, want %t", change, got, wantAnotherRound)
		}
	}
}
