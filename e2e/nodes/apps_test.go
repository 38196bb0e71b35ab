//go:build nodes && linux

package nodes

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/reflex-descheduler/reflex/e2e/internal/realnodes"
	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// serverScript serves its working folder on port 8080. The pod is Ready once that has the file "ready".
// A request for /cgi-bin/create?NAME creates a file there, so a test can tell a container when to go on.
const serverScript = `
mkdir -p /www/cgi-bin && cd /www
echo "$NODE" >index.html
printf '#!/bin/sh\necho >"/www/$QUERY_STRING"\necho\n' >cgi-bin/create
chmod +x cgi-bin/create
trap 'echo >stopping; %s; exit 0' TERM
httpd -p 8080 -h /www
%s
sleep infinity &
wait
`

// Shell commands for a server to run when it starts, and when it is told to stop.
const (
	readyAtOnce  = `echo >ready`
	readyOnlyOnA = `[ "$NODE" != a ] || echo >ready`
	crashOnlyOnA = `[ "$NODE" != a ] || exit 1; echo >ready`

	stopAtOnce   = `true`
	stopWhenTold = `until [ -e stop ]; do sleep 0.1; done`
	// stopAfterDraining is what a real server does: it answers until its clients have heard that it is leaving.
	stopAfterDraining = `sleep 5`
)

// server is a Deployment of a small web server.
func (s *scene) server(app, onStart, onStop string, options ...rig.DeploymentOption) *appsv1.Deployment {
	run := rig.PodSpec(func(spec *corev1.PodSpec) {
		spec.TerminationGracePeriodSeconds = new(int64(patience.Seconds()))
		container := &spec.Containers[0]
		container.Image = realnodes.BusyboxImage
		container.ImagePullPolicy = corev1.PullNever
		container.Command = []string{"sh", "-c", fmt.Sprintf(serverScript, onStop, onStart)}
		container.Env = []corev1.EnvVar{{
			Name:      "NODE",
			ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "spec.nodeName"}},
		}}
		container.ReadinessProbe = &corev1.Probe{
			ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/ready", Port: intstr.FromInt32(8080)}},
			PeriodSeconds:  1,
			TimeoutSeconds: 10,
		}
	})
	return rig.Deployment(s.namespace, app, append(options, run)...)
}

// deploy starts a replica on each of the nodes, and returns the pods once they are Ready.
func (s *scene) deploy(deployment *appsv1.Deployment, nodes ...string) []corev1.Pod {
	s.Helper()
	pods, err := cluster.Deploy(s.ctx, deployment, nodes...)
	s.must(err)
	return pods
}

// awaitAnswer waits until a pod's server answers a request for the path with 200.
func (s *scene) awaitAnswer(pod corev1.Pod, path string) {
	s.Helper()
	url, err := podURL(&pod, path)
	s.must(err)
	s.until("pod "+pod.Name+" to answer "+path, func(ctx context.Context) error {
		_, err := rig.Get(ctx, url)
		return err
	})
}

// tell creates the file "ready" or "stop" in a pod's container.
func (s *scene) tell(pod corev1.Pod, file string) {
	s.Helper()
	s.awaitAnswer(pod, "/cgi-bin/create?"+file)
}

func isTerminating(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil }

func isRunningButNotReady(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodRunning && pod.Status.PodIP != "" && !rig.IsReady(&pod) && !isTerminating(pod)
}
