package watchers

import (
	"context"
	"flag"
	"fmt"
	"io"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// These benchmarks compare ways to get pods from the API server into the state. docs/watching.md has the results.

var benchPods = flag.Int("pods", 15_000, "the number of pods in the benchmarks")

// benchGCPercent is the GOGC that Reflex runs with.
const benchGCPercent = 25

// design is one way to keep the pods in the state current.
type design struct {
	name string
	// run follows the pods until ctx ends.
	run func(ctx context.Context, w *Watchers)
}

// designs starts with the one that Reflex uses. The ratios of the others are relative to it.
var designs = []design{
	{"shipped", func(ctx context.Context, w *Watchers) {
		_ = w.newInformer(podKind, w.builtInEndpoint(podKind)).run(ctx)
	}},
	{"no-pruning", func(ctx context.Context, w *Watchers) {
		api := w.builtInEndpoint(podKind)
		api.newDecoder = newWholeDecoder
		_ = w.newInformer(podKind, api).run(ctx)
	}},
	{"typed-client", func(ctx context.Context, w *Watchers) {
		_ = w.newInformer(podKind, typedEndpoint{w.Client.CoreV1().Pods(metav1.NamespaceAll)}).run(ctx)
	}},
	{"transform", func(ctx context.Context, w *Watchers) {
		runWithTransform(ctx, w, pagedListWatch{stockListWatch(w)})
	}},
	{"transform-streaming", func(ctx context.Context, w *Watchers) {
		runWithTransform(ctx, w, stockListWatch(w))
	}},
}

func BenchmarkFirstList(b *testing.B) {
	compareDesigns(b, func(t *trial) cost { return measure(t.start) })
}

// One pod in a hundred has changed when the watch expires.
func BenchmarkRelist(b *testing.B) {
	compareDesigns(b, func(t *trial) cost {
		t.start()
		t.server.touchEvery(100)
		return measure(func() {
			t.events <- expiredEvent()
			t.events = <-t.server.watches
			t.awaitDelivery()
		})
	})
}

// Each pod gets one update that changes nothing that Reflex reads.
func BenchmarkUpdates(b *testing.B) {
	compareDesigns(b, func(t *trial) cost {
		t.start()
		t.server.touchEvery(1)
		return measure(func() {
			t.events <- t.server.allPods(t.server.modified)
			t.awaitDelivery()
		})
	})
}

// compareDesigns reports the mean cost of a scenario for each design, and its ratios to the first design's.
func compareDesigns(b *testing.B, scenario func(*trial) cost) {
	previousGCPercent := debug.SetGCPercent(benchGCPercent)
	defer debug.SetGCPercent(previousGCPercent)

	var baselineCPU, baselinePeak float64
	for _, d := range designs {
		b.Run(d.name, func(b *testing.B) {
			var total cost
			for b.Loop() {
				t := newTrial(b, d)
				c := scenario(t)
				t.stop()
				total.cpu += c.cpu
				total.allocated += c.allocated
				total.peakHeap += c.peakHeap
			}
			pods := float64(b.N * *benchPods)
			cpu := float64(total.cpu.Microseconds()) / pods
			peak := float64(total.peakHeap) / float64(b.N) / (1 << 20)
			if baselineCPU == 0 {
				baselineCPU, baselinePeak = cpu, peak
			}
			b.ReportMetric(0, "ns/op") // This hides the wall-clock time.
			b.ReportMetric(cpu, "cpu-µs/pod")
			b.ReportMetric(cpu/baselineCPU, "cpu-ratio")
			b.ReportMetric(peak, "peak-MiB")
			b.ReportMetric(peak/baselinePeak, "peak-ratio")
			b.ReportMetric(float64(total.allocated)/pods, "alloc-B/pod")
		})
	}
}

// trial runs one design against a server of its own, and is the design's Sink.
type trial struct {
	b      *testing.B
	design design
	server *podServer
	// events feeds the open watch.
	events chan<- io.Reader
	stop   func()

	mu    sync.Mutex
	state *cluster.Store
	// arrived is closed when the state has the pod with the key awaited.
	awaited string
	arrived chan struct{}
}

func newTrial(b *testing.B, d design) *trial {
	return &trial{b: b, design: d, server: newPodServer(b, *benchPods), state: cluster.NewStore(clock.RealClock{})}
}

// start returns when the first list is in the state.
func (t *trial) start() {
	config := &rest.Config{Host: "http://pods.invalid", Transport: t.server, QPS: -1}
	config.ContentType = runtime.ContentTypeProtobuf
	w := &Watchers{Client: kubernetes.NewForConfigOrDie(config), Sink: t, Clock: clock.RealClock{}, Log: zap.NewNop()}
	ctx, cancel := context.WithCancel(t.b.Context())
	w.customOwners = newCustomOwners(ctx, w)
	w.running.Go(func() { t.design.run(ctx, w) })
	t.stop = func() {
		cancel()
		w.Wait()
	}
	t.events = <-t.server.watches
	t.awaitDelivery()
}

// awaitDelivery sends a new pod and waits for it. Events keep their order, so the state then has all earlier ones.
func (t *trial) awaitDelivery() {
	event, index := t.server.newPodEvent()
	arrived := make(chan struct{})
	t.Update(func(*cluster.Store) {
		t.awaited = podKey(index)
		t.arrived = arrived
	})
	t.events <- event
	<-arrived
	t.Update(func(state *cluster.Store) {
		if state.Pod(podKey(0)) == nil || state.Pod(podKey(*benchPods-1)) == nil {
			t.b.Error("the listed pods are not in the state")
		}
	})
}

// podKey returns the key that testdata/pod.yaml gives the pod with an index.
func podKey(index int) string {
	return fmt.Sprintf("shop/app-%08d-12088c818a-%08d", index/podsPerWorkload, index)
}

// Update implements Sink. It drains the changes, as the engine does.
func (t *trial) Update(change func(*cluster.Store)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(t.state)
	t.state.TakeChanges()
	if t.arrived != nil && t.state.Pod(t.awaited) != nil {
		close(t.arrived)
		t.arrived = nil
	}
}

// typedEndpoint leaves all decoding to client-go, and so asks for client-go's usual small pages.
type typedEndpoint struct{ pods corev1client.PodInterface }

func (e typedEndpoint) listPage(ctx context.Context, options metav1.ListOptions, each func(object)) (metav1.ListMeta, error) {
	options.Limit = min(options.Limit, metadataPageSize)
	list, err := e.pods.List(ctx, options)
	if err != nil {
		return metav1.ListMeta{}, err
	}
	for i := range list.Items {
		each(&list.Items[i])
	}
	return list.ListMeta, nil
}

func (e typedEndpoint) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return e.pods.Watch(ctx, options)
}

func stockListWatch(w *Watchers) *cache.ListWatch {
	return cache.NewListWatchFromClient(w.Client.CoreV1().RESTClient(), "pods", metav1.NamespaceAll, fields.Everything())
}

// runWithTransform trims pods in a stock informer's transform. For a fair comparison it stores the
// same entries as the listerWatcher, and does not trim an unchanged pod again either.
func runWithTransform(ctx context.Context, w *Watchers, listWatch cache.ListerWatcher) {
	shared := cache.NewSharedInformer(listWatch, &v1.Pod{}, noResync)
	err := shared.SetTransform(func(obj any) (any, error) {
		pod, isWhole := obj.(*v1.Pod)
		if !isWhole {
			return obj, nil
		}
		stored := storedEntry(shared.GetStore(), keyOf(pod))
		if stored != nil && stored.version == parseVersion(pod.ResourceVersion) {
			return stored, nil
		}
		return newEntry(trimPod(pod, time.Time{}), pod.ResourceVersion), nil
	})
	utilruntime.Must(err)
	_, err = shared.AddEventHandler(&informer{spec: podKind, sink: w.Sink, customOwners: w.customOwners})
	utilruntime.Must(err)
	shared.RunWithContext(ctx)
}
