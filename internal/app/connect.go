package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

const (
	connectTimeout = 30 * time.Second
	accountFolder  = "/var/run/secrets/kubernetes.io/serviceaccount/"
)

type clients struct {
	config   *rest.Config
	kube     kubernetes.Interface
	metadata metadata.Interface
	// steering patches nodes. It shares kube's rate limit, but gives way to kube's requests.
	steering corev1client.CoreV1Interface
	// minor is the x of the server's version 1.x, or 0 if that does not parse.
	minor uint
}

// connect never falls back on ~/.kube/config: a program that evicts pods should
// not act on whichever cluster its user last looked at.
func connect(ctx context.Context, o *Options, fence *fence, log *zap.Logger) (*clients, error) {
	config, err := restConfig(o.Kubeconfig, o.Context)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = o.QPS, o.Burst
	// Within a cluster, compressing a list takes longer than sending it.
	config.DisableCompression = true
	config.Wrap(fence.around)
	c, err := connectTo(ctx, config, o.Version)
	if o.Once || !isOutage(err) {
		return c, err
	}
	// A leader exits during an outage, and a crash loop would keep it away for minutes after that.
	log.Warn("Waiting for the API server", zap.Error(err))
	_ = wait.PollUntilContextCancel(ctx, time.Second, false, func(ctx context.Context) (bool, error) {
		c, err = connectTo(ctx, config, o.Version)
		return !isOutage(err), nil
	})
	if err == nil {
		c.awaitStart(ctx)
	}
	return c, err
}

func isOutage(err error) bool {
	var unreachable *net.OpError
	var status apierrors.APIStatus
	return errors.As(err, &unreachable) || utilnet.IsTimeout(err) || errors.Is(err, io.EOF) ||
		errors.As(err, &status) && (status.Status().Code >= http.StatusInternalServerError || apierrors.IsTooManyRequests(err))
}

// awaitStart gives a server that has only just come up time to read its RBAC, as a kind that
// is denied at the start is done without. A proxy may not serve /readyz at all.
func (c *clients) awaitStart(ctx context.Context) {
	_ = wait.PollUntilContextTimeout(ctx, time.Second/4, connectTimeout, true, func(ctx context.Context) (bool, error) {
		return c.kube.Discovery().RESTClient().Get().AbsPath("/readyz").Do(ctx).Error() == nil, nil
	})
}

func connectTo(ctx context.Context, config *rest.Config, reflexVersion string) (_ *clients, err error) {
	config.UserAgent = "reflex/" + reflexVersion
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	const unlimited = -1
	config.QPS, config.Burst = cmp.Or(config.QPS, unlimited), cmp.Or(config.Burst, rest.DefaultBurst)

	c := &clients{config: config}
	if c.kube, err = kubernetes.NewForConfig(config); err != nil {
		return nil, err
	}
	if c.steering, err = corev1client.NewForConfig(yieldingTo(c.kube.CoreV1().RESTClient(), config)); err != nil {
		return nil, err
	}
	if c.metadata, err = metadata.NewForConfig(config); err != nil {
		return nil, err
	}
	body, err := c.kube.Discovery().RESTClient().Get().AbsPath("/version").Timeout(connectTimeout).DoRaw(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot reach the API server: %w", err)
	}
	var info version.Info
	if json.Unmarshal(body, &info) == nil {
		if parsed, err := utilversion.ParseGeneric(info.GitVersion); err == nil {
			c.minor = parsed.Minor()
		}
	}
	return c, nil
}

func restConfig(kubeconfig, kubeContext string) (*rest.Config, error) {
	if kubeconfig+kubeContext == "" && os.Getenv(clientcmd.RecommendedConfigPathEnvVar) == "" {
		config, err := rest.InClusterConfig()
		if errors.Is(err, rest.ErrNotInCluster) {
			return nil, errors.New("not running in a pod: name the cluster with --kubeconfig, --context or KUBECONFIG")
		}
		return config, err
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = kubeconfig, nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: kubeContext}).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("reading the kubeconfig: %w", err)
	}
	return config, nil
}

// ownNamespace is "" outside a pod. Other deschedulers' manifests set neither
// POD_NAMESPACE nor POD_NAME.
func ownNamespace() string {
	mounted, _ := os.ReadFile(accountFolder + "namespace")
	return cmp.Or(os.Getenv("POD_NAMESPACE"), strings.TrimSpace(string(mounted)))
}

// home is the namespace that has Reflex's state, and its pause switch.
func (o *Options) home() string { return cmp.Or(ownNamespace(), o.Election.Namespace) }

// ownPod returns the key of the pod that Reflex runs in, or "".
func ownPod() string {
	namespace := ownNamespace()
	if namespace == "" {
		return ""
	}
	return cluster.Key(namespace, cmp.Or(os.Getenv("POD_NAME"), hostname()))
}

func hostname() string {
	name, _ := os.Hostname()
	return cmp.Or(name, "reflex")
}
