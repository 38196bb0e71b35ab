package checkpoint

import (
	"context"
	"time"

	"go.uber.org/zap"
	v1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/clock"
)

const (
	dataKey        = "state.json"
	requestTimeout = 10 * time.Second
	// minWriteInterval merges a burst of changes into a few writes.
	minWriteInterval = 200 * time.Millisecond
	// bytesPerSecond spaces the writes of a large state further apart, as each costs Reflex and etcd the whole of it.
	bytesPerSecond    = 64 << 10
	initialRetryDelay = 500 * time.Millisecond
	maxRetryDelay     = 8 * time.Second
)

// Source owns the live state that a Keeper stores.
type Source interface {
	// Restore restores the state from a document, which is nil if none is stored yet. From then on
	// the holder relies on its state being stored.
	Restore(*Document)
	// Changed is signalled when there is something to store. Starved is signalled when a move
	// cannot start until the state is stored.
	Changed() <-chan struct{}
	NeedsCheckpoint() <-chan struct{}
	// Snapshot returns the state, and a function to call once it is stored. last is true for the
	// final snapshot before a shutdown.
	Snapshot(last bool) (d Document, stored func())
	// StopStoring tells the holder that its state will no longer be stored.
	StopStoring()
}

// ConfigMapStore stores a Holder's state in a ConfigMap.
type ConfigMapStore struct {
	Client    corev1client.CoreV1Interface
	Namespace string
	Name      string
	Source    Source
	Clock     clock.Clock
	Log       *zap.Logger
	// Observe is called with the result of each write, and of each failed read.
	Observe func(result Result)

	// hasStored is true once a write has succeeded. After that, a denial is retried like any other error.
	hasStored bool
	// disabled is true if the ConfigMap was denied from the start. Reflex then runs without storing its state.
	disabled bool
	// storedBytes is the size of the document that was stored last.
	storedBytes int
}

// Result is how a read or write of the state went.
type Result string

const (
	Stored     Result = "stored"
	Failed     Result = "error"
	Unreadable Result = "unreadable"
)

// Load passes the stored state to the holder, and then writes it back to record that this process
// has taken over. It retries until it gets an answer or ctx ends.
func (k *ConfigMapStore) Load(ctx context.Context) {
	k.retry(ctx, func(ctx context.Context) error {
		stored, err := k.Client.ConfigMaps(k.Namespace).Get(ctx, k.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			k.Source.Restore(nil)
			return nil
		}
		if err != nil {
			return err
		}
		document, err := FromConfigMap(stored)
		if err != nil {
			k.Log.Error("Cannot use the stored state, so the limits count as spent for one window", k.logField(),
				zap.Error(err))
			k.Observe(Unreadable)
			document = AllSpent(k.Clock.Now())
		}
		k.Source.Restore(document)
		return nil
	})
	k.save(ctx, false)
}

// FromConfigMap returns the document that a ConfigMap holds.
func FromConfigMap(stored *v1.ConfigMap) (*Document, error) {
	return Decode([]byte(stored.Data[dataKey]))
}

// Run stores each change until ctx ends.
func (k *ConfigMapStore) Run(ctx context.Context) {
	for !k.disabled {
		select {
		case <-ctx.Done():
			return
		case <-k.Source.Changed():
		case <-k.Source.NeedsCheckpoint():
		}
		k.save(ctx, false)
		select {
		case <-ctx.Done():
		case <-k.Clock.After(pauseAfterWriting(k.storedBytes)):
		case <-k.Source.NeedsCheckpoint():
			k.save(ctx, false)
		}
	}
}

func pauseAfterWriting(bytes int) time.Duration {
	return max(minWriteInterval, time.Second*time.Duration(bytes)/bytesPerSecond)
}

// Close stores the state for the last time, once the holder has stopped acting.
func (k *ConfigMapStore) Close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout/2)
	defer cancel()
	k.save(ctx, true)
}

func (k *ConfigMapStore) save(ctx context.Context, last bool) {
	k.retry(ctx, func(ctx context.Context) error {
		document, stored := k.Source.Snapshot(last)
		data, err := document.Encode()
		if err != nil {
			return err
		}
		configMap := &v1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{
				Name:   k.Name,
				Labels: map[string]string{"app.kubernetes.io/managed-by": "reflex"},
			},
			Data: map[string]string{dataKey: string(data)},
		}
		err = k.update(ctx, configMap)
		if apierrors.IsNotFound(err) {
			_, err = k.Client.ConfigMaps(k.Namespace).Create(ctx, configMap, metav1.CreateOptions{})
		}
		if err == nil {
			k.hasStored = true
			k.storedBytes = len(data)
			stored()
			k.Observe(Stored)
		}
		return err
	})
}

// onlyMetadata asks the API server not to send the state back. A proxy that does not know the first type may use the second.
const onlyMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"

func (k *ConfigMapStore) update(ctx context.Context, configMap *v1.ConfigMap) error {
	return k.Client.RESTClient().Put().
		Namespace(k.Namespace).
		Resource("configmaps").
		Name(k.Name).
		SetHeader("Accept", onlyMetadata).
		Body(configMap).
		Do(ctx).
		Error()
}

func (k *ConfigMapStore) retry(ctx context.Context, attempt func(context.Context) error) {
	for wait := initialRetryDelay; !k.disabled && ctx.Err() == nil; wait = min(2*wait, maxRetryDelay) {
		attemptCtx, cancel := context.WithTimeout(ctx, requestTimeout)
		err := attempt(attemptCtx)
		cancel()
		switch {
		case err == nil, ctx.Err() != nil:
			return
		case !k.hasStored && isPermanent(err):
			k.Log.Warn("Cannot keep state in a ConfigMap: a restart forgets limits, back-offs and moves in flight",
				k.logField(), zap.Error(err))
			k.disabled = true
			k.Source.StopStoring()
			return
		}
		k.Log.Warn("Cannot reach the stored state; trying again", k.logField(), zap.Error(err))
		k.Observe(Failed)
		select {
		case <-ctx.Done():
		case <-k.Clock.After(wait):
		}
	}
}

func (k *ConfigMapStore) logField() zap.Field { return zap.String("configMap", k.Namespace+"/"+k.Name) }

// isPermanent reports whether retrying cannot help until someone changes the RBAC or the flags.
func isPermanent(err error) bool {
	return apierrors.IsForbidden(err) ||
		apierrors.IsNotFound(err) ||
		apierrors.IsInvalid(err) ||
		apierrors.IsBadRequest(err)
}
