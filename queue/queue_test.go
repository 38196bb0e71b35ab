package queue

import (
	"slices"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

func key(node, pod string) rule.Key { return rule.Key{Subject: rule.Subject{Node: node, Pod: pod}} }

func parked(name string, block *rule.Block, options ...build.PodOption) rule.Parked {
	pod := cluster.NewPod(build.Pod(name, "a", options...))
	return rule.Parked{Retry: key("a", pod.Key), Pod: pod, Rank: cluster.CommunityOrder.Rank(pod), Block: block}
}

func expectKeys(t *testing.T, q *Queue, want ...rule.Key) {
	t.Helper()
	var got []rule.Key
	for !q.Idle() {
		next, _ := q.Next()
		got = append(got, next.Key)
		q.Done()
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got keys %v, want %v", got, want)
	}
}

func TestUrgentKeysOvertakeAndRepeatsMerge(t *testing.T) {
	clock := clocktesting.NewFakeClock(build.Epoch)
	q := New(clock)
	q.Add(key("slow", ""), rule.Routine)
	q.Add(key("first", ""), rule.Urgent)
	q.Add(key("second", ""), rule.Urgent)
	clock.Step(time.Second)
	q.Add(key("first", ""), rule.Urgent)
	if urgent, routine := q.Depth(rule.Urgent), q.Depth(rule.Routine); urgent != 2 || routine != 1 {
		t.Fatalf("depths are %d and %d, want 2 and 1", urgent, routine)
	}

	next, _ := q.Next()
	if next.Key != key("first", "") || !next.Added.Equal(build.Epoch) {
		t.Fatalf("got %+v", next)
	}
	q.Add(next.Key, rule.Urgent) // during its own evaluation
	q.Done()
	expectKeys(t, q, key("second", ""), key("first", ""), key("slow", ""))
}

func TestAMoveIsWokenByItsCauseAlone(t *testing.T) {
	q := New(clocktesting.NewFakeClock(build.Epoch))
	onBudget := func() *rule.Block { return rule.Blocked(rule.DisruptionBudget, "").Until(cluster.PDBChanged, "web") }
	onRoom := rule.Blocked(rule.NoRoom, "").UntilAny(cluster.RoomFreed, func(c cluster.Change) bool { return c.Node == "big" })
	q.Park(key("a", ""), []rule.Parked{parked("high", onBudget(), build.Priority(1)), parked("low", onBudget()), parked("large", onRoom)})

	q.Wake(cluster.Change{Kind: cluster.PDBChanged, ID: "db"})
	q.Wake(cluster.Change{Kind: cluster.WorkloadChanged, ID: "web"})
	q.Wake(cluster.Change{Kind: cluster.RoomFreed, ID: "small", Node: "small"})
	expectKeys(t, q)

	q.Wake(cluster.Change{Kind: cluster.PDBChanged, ID: "web"})
	expectKeys(t, q, key("a", "default/low"), key("a", "default/high"))
	q.Wake(cluster.Change{Kind: cluster.RoomFreed, ID: "big", Node: "big"})
	expectKeys(t, q, key("a", "default/large"))
}

func TestOnlyANewReasonIsNews(t *testing.T) {
	q := New(clocktesting.NewFakeClock(build.Epoch))
	move := parked("web", nil)
	for i, tc := range []struct {
		reason rule.Reason
		news   int
	}{{rule.Paced, 1}, {rule.Paced, 0}, {rule.NoRoom, 1}} {
		move.Block, move.Why.Since = rule.Blocked(tc.reason, ""), build.Epoch.Add(time.Duration(i))
		if news := q.Park(move.Retry, []rule.Parked{move}); len(news) != tc.news {
			t.Errorf("parking %d gives %d news, want %d", i, len(news), tc.news)
		}
	}
	if since := q.Find(move.Retry, move.Pod).Why.Since; !since.Equal(build.Epoch) {
		t.Errorf("parked since %v, want the first time", since)
	}
}

func TestUnparkingLeavesNothingBehind(t *testing.T) {
	clock := clocktesting.NewFakeClock(build.Epoch)
	q := New(clock)
	block := func() *rule.Block {
		return rule.Blocked(rule.Limit, "").UntilTime(build.Epoch.Add(time.Minute)).Until(cluster.PodChanged, "x").UntilAny(cluster.NodeAdded, nil)
	}
	q.Park(key("a", ""), []rule.Parked{parked("one", block()), parked("two", block())})
	if timers := clock.Waiters(); timers != 1 {
		t.Errorf("%d timers for one deadline", timers)
	}
	q.Park(key("a", "default/one"), nil)
	clock.Step(time.Minute)
	expectKeys(t, q, key("a", "default/two"))

	q.Park(key("a", ""), nil)
	left := len(q.parked.bySubject) + len(q.parked.byID) + len(q.parked.byKinds) + len(q.parked.alarms) + clock.Waiters()
	if left > 0 {
		t.Errorf("%d entries are left in %+v", left, q.parked)
	}
}

func TestADelayReplacesTheOneBefore(t *testing.T) {
	clock := clocktesting.NewFakeClock(build.Epoch)
	q := New(clock)
	q.AddAt(key("a", ""), build.Epoch.Add(time.Second))
	q.AddAt(key("a", ""), build.Epoch.Add(time.Minute))
	clock.Step(time.Second)
	expectKeys(t, q)
	clock.Step(time.Minute)
	expectKeys(t, q, key("a", ""))
}

func TestAKeyThatIsAddedDuringItsWorkComesRoundOnceAfterIt(t *testing.T) {
	q := New(clocktesting.NewFakeClock(build.Epoch))
	q.Add(key("a", ""), rule.Routine)
	work, _ := q.NextIn(rule.Routine)
	q.Add(work.Key, rule.Routine)
	q.Add(work.Key, rule.Routine)
	if depth := q.Depth(rule.Routine); depth != 0 || q.IdleIn(rule.Routine) || !q.IdleIn(rule.Urgent) {
		t.Errorf("during the work the depth is %d, and idle is %t", depth, q.IdleIn(rule.Routine))
	}
	q.DoneIn(rule.Routine)
	expectKeys(t, q, key("a", ""))
}

func TestALaterParkingOutlivesAnEarlierDecision(t *testing.T) {
	q := New(clocktesting.NewFakeClock(build.Epoch))
	node := key("a", "")
	q.Park(node, []rule.Parked{parked("stale", rule.Blocked(rule.Paced, ""))})
	mark := q.Mark()
	q.Park(key("a", "default/fresh"), []rule.Parked{parked("fresh", rule.Blocked(rule.Paced, ""))})
	q.UnparkUpTo(node, mark)
	if left := q.Parked(); len(left) != 1 || left[0].Pod.Name() != "fresh" {
		t.Errorf("parked are %v, want only fresh", left)
	}
}

func TestResumeKeepsTheTimeOfTheFirstAdd(t *testing.T) {
	clock := clocktesting.NewFakeClock(build.Epoch)
	q := New(clock)
	q.Add(key("a", ""), rule.Routine)
	work, _ := q.Next()
	clock.Step(time.Second)
	q.Resume(work)
	q.Done()
	if again, _ := q.Next(); again.Key != work.Key || !again.Added.Equal(build.Epoch) {
		t.Errorf("got %+v", again)
	}
}

func TestAWokenMoveIsLeftAloneUntilItsKeyIsTaken(t *testing.T) {
	q := New(clocktesting.NewFakeClock(build.Epoch))
	asked := 0
	block := rule.Blocked(rule.SlowStart, "").UntilAny(cluster.BrakeChanged, func(cluster.Change) bool {
		asked++
		return true
	})
	move := parked("web", block)
	q.Park(move.Retry, []rule.Parked{move})
	for round := 1; round <= 2; round++ {
		for range 10 {
			q.Wake(cluster.Change{Kind: cluster.BrakeChanged})
		}
		if asked != round || len(q.parked.byKinds) > 0 {
			t.Fatalf("in round %d the hint has been asked %d times, and %d hints are listening", round, asked, len(q.parked.byKinds))
		}
		expectKeys(t, q, move.Retry)
	}

	q.Wake(cluster.Change{Kind: cluster.BrakeChanged})
	q.Park(move.Retry, nil)
	expectKeys(t, q, move.Retry)
	if left := len(q.parked.byKinds) + len(q.parked.awake); left > 0 {
		t.Errorf("%d entries are left in %+v", left, q.parked)
	}
}
