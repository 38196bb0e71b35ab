package rig

import (
	"context"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"
)

// NodeOption changes a node, before it is added or through UpdateNode.
type NodeOption func(*corev1.Node)

// Node builds a Ready node with 4 CPUs, 16 GiB and room for 110 pods.
func Node(name string, options ...NodeOption) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{Conditions: []corev1.NodeCondition{{
			Type:               corev1.NodeReady,
			Status:             corev1.ConditionTrue,
			Reason:             "KubeletReady",
			LastHeartbeatTime:  metav1.Now(),
			LastTransitionTime: metav1.Now(),
		}}},
	}
	Size("4", "16Gi")(node)
	for _, option := range options {
		option(node)
	}
	return node
}

func Size(cpu, memory string) NodeOption {
	return func(node *corev1.Node) {
		node.Status.Capacity = Resources(cpu, memory)
		MaxPods(110)(node)
	}
}

func MaxPods(pods int64) NodeOption {
	return func(node *corev1.Node) {
		node.Status.Capacity[corev1.ResourcePods] = *resource.NewQuantity(pods, resource.DecimalSI)
		node.Status.Allocatable = node.Status.Capacity.DeepCopy()
	}
}

func Resources(cpu, memory string) corev1.ResourceList {
	return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
}

func Address(ip string) NodeOption {
	return func(node *corev1.Node) {
		node.Status.Addresses = append(node.Status.Addresses, corev1.NodeAddress{Type: corev1.NodeInternalIP, Address: ip})
	}
}

func Label(key, value string) NodeOption {
	return func(node *corev1.Node) { node.Labels[key] = value }
}

// Taint adds a NoSchedule taint.
func Taint(key, value string) NodeOption {
	return func(node *corev1.Node) {
		node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: key, Value: value, Effect: corev1.TaintEffectNoSchedule})
	}
}

func Untaint(key string) NodeOption {
	return func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == key })
	}
}

// Cordon also adds the taint that the node lifecycle controller would.
func Cordon() NodeOption {
	return func(node *corev1.Node) {
		node.Spec.Unschedulable = true
		Taint(corev1.TaintNodeUnschedulable, "")(node)
	}
}

func (c *Cluster) AddNode(ctx context.Context, node *corev1.Node) error {
	_, err := c.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	return err
}

// UpdateNode changes a node's metadata and spec in one write.
func (c *Cluster) UpdateNode(ctx context.Context, name string, options ...NodeOption) error {
	nodes := c.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		for _, option := range options {
			option(node)
		}
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// Heartbeat renews a node's Ready condition and changes nothing else.
func (c *Cluster) Heartbeat(ctx context.Context, name string) error {
	return SendHeartbeat(ctx, c.Client, name)
}

// SendHeartbeat is Heartbeat by the given client.
func SendHeartbeat(ctx context.Context, client kubernetes.Interface, name string) error {
	now, err := json.Marshal(metav1.Now())
	if err != nil {
		return err
	}
	patch := `{"status":{"conditions":[{"type":"Ready","lastHeartbeatTime":` + string(now) + `}]}}`
	_, err = client.CoreV1().Nodes().Patch(ctx, name, types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{}, "status")
	return err
}
