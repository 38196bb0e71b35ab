package watchers

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/testing/build"
)

// scriptedPods serves one pod a page, and a watch that the test ends at will.
type scriptedPods struct {
	mu      sync.Mutex
	pods    []*v1.Pod
	watcher *watch.FakeWatcher
	state   *cluster.State
}

func (s *scriptedPods) List(_ context.Context, options metav1.ListOptions) (*v1.PodList, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if options.ResourceVersion != "" || options.Limit == 0 {
		return nil, apierrors.NewBadRequest("a real server would not page this list")
	}
	i, _ := strconv.Atoi(options.Continue)
	page := &v1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "1"}, Items: []v1.Pod{*s.pods[i]}}
	if i+1 < len(s.pods) {
		page.Continue = strconv.Itoa(i + 1)
	}
	return page, nil
}

func (s *scriptedPods) Watch(context.Context, metav1.ListOptions) (watch.Interface, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = watch.NewFakeWithChanSize(1, false)
	return s.watcher, nil
}

func (s *scriptedPods) Update(change func(*cluster.State)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.state)
}

func TestARelistMendsWhatTheWatchLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		started := func(pod *v1.Pod) { pod.Status.StartTime = new(metav1.NewTime(time.Now().Add(-24 * time.Hour))) }
		server := &scriptedPods{
			pods:  []*v1.Pod{build.Pod("deleted", "a"), build.Pod("recreated", "a"), build.Pod("crashing", "a", started)},
			state: cluster.NewState(clock.RealClock{}),
		}
		server.state.SetRestartHistory(time.Hour)
		w := &Watchers{Sink: server, Clock: clock.RealClock{}, followed: sets.New(cluster.KindReplicaSet)}
		if err := w.watch(t.Context(), newSource(cluster.KindPod, &v1.Pod{}, server, w.trimPod, (*cluster.State).DeletePod)); err != nil {
			t.Fatal(err)
		}
		<-time.After(time.Minute)
		server.Update(func(*cluster.State) { server.watcher.Modify(build.Pod("crashing", "a", started, build.Restarts(1))) })

		<-time.After(30 * time.Minute)
		server.Update(func(*cluster.State) {
			server.pods = []*v1.Pod{
				build.Pod("recreated", "b", func(pod *v1.Pod) { pod.UID = "next" }),
				build.Pod("crashing", "a", started, build.Restarts(5)),
			}
			server.watcher.Error(&apierrors.NewResourceExpired("too old").ErrStatus)
		})
		<-time.After(time.Minute)

		server.Update(func(state *cluster.State) {
			if pod := state.Pod("default/recreated"); state.Pod("default/deleted") != nil || pod.UID != "next" {
				t.Errorf("the state still has a pod that is gone")
			}
			count := func(window time.Duration) int32 {
				n, _ := state.Pod("default/crashing").RestartsAfter(time.Now().Add(-window), false)
				return n
			}
			// The four missed restarts may be as old as the last event.
			if got := []int32{count(10 * time.Minute), count(time.Hour)}; !slices.Equal(got, []int32{0, 5}) {
				t.Errorf("restarts in the last 10m and 1h are %v, want 0 and 5", got)
			}
		})
	})
}
