//go:build nodes && linux

package nodes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

const (
	requestInterval = 25 * time.Millisecond
	requestTimeout  = 10 * time.Second
)

var errNoEndpoint = errors.New("the Service has no ready endpoint")

// traffic sends requests to a Service as kube-proxy would route them: to its ready endpoints, in turn.
type traffic struct {
	namespace, service string
	// stop returns once the last request has been counted.
	stop func()

	mu sync.Mutex
	// answers counts the answers by the node that gave them.
	answers  map[string]int
	failures []error
}

// startTraffic puts a Service in front of an app. The traffic ends with the test's patience at the latest.
func (s *scene) startTraffic(app string) *traffic {
	s.Helper()
	_, err := cluster.Client.CoreV1().Services(s.namespace).Create(s.ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: app},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{rig.AppLabel: app}, Ports: []corev1.ServicePort{{Port: 8080}}},
	}, metav1.CreateOptions{})
	s.must(err)
	t := &traffic{namespace: s.namespace, service: app, answers: map[string]int{}}
	s.until("the Service to answer", func(ctx context.Context) error {
		_, err := t.request(ctx, 0)
		return err
	})

	ctx, cancel := context.WithCancel(s.ctx)
	var sending sync.WaitGroup
	sending.Go(func() { t.send(ctx) })
	t.stop = func() {
		cancel()
		sending.Wait()
	}
	s.Cleanup(t.stop)
	return t
}

func (t *traffic) send(ctx context.Context) {
	ticker := time.NewTicker(requestInterval)
	defer ticker.Stop()
	for turn := 0; ctx.Err() == nil; turn++ {
		// A request that stop had cut short would count as failed.
		node, err := t.request(context.WithoutCancel(ctx), turn)
		t.count(node, err)
		<-ticker.C
	}
}

func (t *traffic) count(node string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if err != nil {
		t.failures = append(t.failures, err)
		return
	}
	t.answers[node]++
}

// request returns the node of the pod that answered.
func (t *traffic) request(ctx context.Context, turn int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	addresses, err := t.readyAddresses(ctx)
	if err != nil {
		return "", err
	}
	if len(addresses) == 0 {
		return "", errNoEndpoint
	}
	body, err := rig.Get(ctx, "http://"+net.JoinHostPort(addresses[turn%len(addresses)], "8080"))
	return strings.TrimSpace(string(body)), err
}

func (t *traffic) readyAddresses(ctx context.Context) ([]string, error) {
	ofService := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + t.service}
	list, err := cluster.Client.DiscoveryV1().EndpointSlices(t.namespace).List(ctx, ofService)
	if err != nil {
		return nil, err
	}
	var addresses []string
	for _, slice := range list.Items {
		for _, endpoint := range slice.Endpoints {
			if endpoint.Conditions.Ready != nil && *endpoint.Conditions.Ready {
				addresses = append(addresses, endpoint.Addresses...)
			}
		}
	}
	return addresses, nil
}

// sent returns the number of requests so far.
func (t *traffic) sent() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	sent := len(t.failures)
	for _, count := range t.answers {
		sent += count
	}
	return sent
}

// awaitRequests lets the traffic sample the cluster as it is now.
func (s *scene) awaitRequests(t *traffic) {
	s.Helper()
	want := t.sent() + 40
	s.until(fmt.Sprint(want, " requests"), func(context.Context) error {
		if sent := t.sent(); sent < want {
			return fmt.Errorf("%d have been sent", sent)
		}
		return nil
	})
}
