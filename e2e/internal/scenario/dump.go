package scenario

import (
	"encoding/json"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflex-descheduler/reflex/e2e/internal/rig"
)

// dump is a list as `kubectl get -o json` prints it.
type dump struct {
	metav1.TypeMeta
	Items []object `json:"items"`

	started, refused metav1.Time
}

type object interface {
	metav1.Object
	runtime.Object
}

// Dump returns the cluster as input for `reflex plan -f`. All of it has run for a day, but for the Pending pods,
// which the scheduler refused ten minutes before now.
func (c *Cluster) Dump(now time.Time) ([]byte, error) {
	d := newDump(now)
	for _, node := range c.Nodes {
		d.addNode(node.Object())
		for _, pod := range node.Pods {
			d.markRunning(d.addPod(pod, 1), node.Name)
		}
	}
	for _, pod := range c.Pending {
		d.markRefused(d.addPod(pod, 0), len(c.Nodes))
	}
	return json.Marshal(d)
}

func newDump(now time.Time) *dump {
	d := &dump{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"},
		started:  metav1.NewTime(now.Add(-24 * time.Hour)),
		refused:  metav1.NewTime(now.Add(-10 * time.Minute)),
	}
	d.add(corev1.SchemeGroupVersion.WithKind("Namespace"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}})
	return d
}

func (d *dump) addNode(node *corev1.Node) {
	node.Status.Conditions[0].LastTransitionTime = d.started
	d.add(corev1.SchemeGroupVersion.WithKind("Node"), node)
}

// add returns the references that make the object another's controller.
func (d *dump) add(kind schema.GroupVersionKind, item object) []metav1.OwnerReference {
	item.GetObjectKind().SetGroupVersionKind(kind)
	item.SetUID(types.UID(kind.Kind + "-" + item.GetName()))
	item.SetCreationTimestamp(d.started)
	d.Items = append(d.Items, item)
	return []metav1.OwnerReference{*metav1.NewControllerRef(item, kind)}
}

// addPod adds a pod and its owners, which have the given number of ready pods.
func (d *dump) addPod(p *Pod, ready int32) *corev1.Pod {
	deployment := p.Deployment()
	pod := podOf(deployment, p.Name)
	if p.DaemonOn == "" {
		pod.OwnerReferences = d.addDeployment(deployment, ready)
	} else {
		pod.OwnerReferences = d.addDaemonSet(deployment, p.DaemonOn, ready)
		pin(&pod.Spec, p.DaemonOn)
	}
	d.add(corev1.SchemeGroupVersion.WithKind("Pod"), pod)
	return pod
}

func podOf(deployment *appsv1.Deployment, name string) *corev1.Pod {
	template := deployment.Spec.Template.DeepCopy()
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: Namespace, Name: name, Labels: template.Labels}, Spec: template.Spec}
	pod.Spec.SchedulerName = corev1.DefaultSchedulerName
	pod.Spec.RestartPolicy = corev1.RestartPolicyAlways
	pod.Status.QOSClass = corev1.PodQOSBurstable
	return pod
}

func (d *dump) addDeployment(deployment *appsv1.Deployment, ready int32) []metav1.OwnerReference {
	rig.Annotation("deployment.kubernetes.io/revision", "1")(deployment)
	deployment.Spec.Strategy.Type = appsv1.RollingUpdateDeploymentStrategyType
	count := *deployment.Spec.Replicas
	deployment.Status = appsv1.DeploymentStatus{Replicas: count, UpdatedReplicas: count, ReadyReplicas: ready, AvailableReplicas: ready}
	spec := deployment.Spec
	replicaSet := &appsv1.ReplicaSet{
		ObjectMeta: deployment.ObjectMeta,
		Spec:       appsv1.ReplicaSetSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template},
		Status:     appsv1.ReplicaSetStatus{Replicas: count, FullyLabeledReplicas: count, ReadyReplicas: ready, AvailableReplicas: ready},
	}
	replicaSet.OwnerReferences = d.add(appsv1.SchemeGroupVersion.WithKind("Deployment"), deployment)
	return d.add(appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), replicaSet)
}

// addDaemonSet adds a DaemonSet that has the name and the template of a Deployment, and runs on one node.
func (d *dump) addDaemonSet(like *appsv1.Deployment, node string, ready int32) []metav1.OwnerReference {
	daemonSet := &appsv1.DaemonSet{
		ObjectMeta: like.ObjectMeta,
		Spec:       appsv1.DaemonSetSpec{Selector: like.Spec.Selector, Template: like.Spec.Template},
		Status:     appsv1.DaemonSetStatus{DesiredNumberScheduled: 1, NumberReady: ready, NumberAvailable: ready},
	}
	daemonSet.Spec.Template.Spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	return d.add(appsv1.SchemeGroupVersion.WithKind("DaemonSet"), daemonSet)
}

// pin ties a pod to its node as the DaemonSet controller does.
func pin(spec *corev1.PodSpec, node string) {
	spec.NodeSelector = map[string]string{corev1.LabelHostname: node}
	if spec.Affinity == nil {
		spec.Affinity = &corev1.Affinity{}
	}
	name := corev1.NodeSelectorRequirement{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{node}}
	spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchFields: []corev1.NodeSelectorRequirement{name}}},
	}}
}

func (d *dump) markRunning(pod *corev1.Pod, node string) {
	pod.Spec.NodeName = node
	pod.Status.Phase = corev1.PodRunning
	pod.Status.StartTime = &d.started
	pod.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodScheduled, Status: corev1.ConditionTrue, LastTransitionTime: d.started},
		{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: d.started},
	}
}

func (d *dump) markRefused(pod *corev1.Pod, nodes int) {
	pod.CreationTimestamp = d.refused
	pod.Status.Phase = corev1.PodPending
	pod.Status.Conditions = []corev1.PodCondition{{
		Type:               corev1.PodScheduled,
		Status:             corev1.ConditionFalse,
		Reason:             corev1.PodReasonUnschedulable,
		Message:            fmt.Sprintf("0/%d nodes are available.", nodes),
		LastTransitionTime: d.refused,
	}}
}
