package rig

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Launch says how to run Reflex. The rig adds the kubeconfig and addresses.
type Launch struct {
	// Args start with the subcommand, if there is one.
	Args []string
	// Policy is the policy file's content. Empty means no file.
	Policy string
	// Account defaults to ReflexAccount.
	Account Account
	// HTTPS also serves the secure port.
	HTTPS bool
	// Status also serves the status page.
	Status bool
	// Pprof also serves Go's profiles.
	Pprof bool
	// Binary defaults to ReflexBinary.
	Binary string
	// ByPort sets the HTTP address with --address and --port, as Koordinator's Deployment does.
	ByPort bool
	// Via, if set, is the proxy through which Reflex reaches the API server.
	Via *Proxy
}

// Reflex is a running reflex binary.
type Reflex struct {
	*Process
	Account Account
	// URL serves plain HTTP. The others are set only if the Launch asks for them.
	URL, SecureURL, StatusURL, PprofURL string
}

// StartReflex starts the binary and does not wait for it.
func (c *Cluster) StartReflex(ctx context.Context, launch Launch) (*Reflex, error) {
	binary, err := c.ReflexBinary(ctx)
	if err != nil {
		return nil, err
	}
	r := &Reflex{Account: cmp.Or(launch.Account, ReflexAccount)}
	kubeconfig, err := c.KubeconfigFor(ctx, r.Account)
	if err != nil {
		return nil, err
	}
	if launch.Via != nil {
		_, err := c.Kubectl(ctx, "config", "set-cluster", contextName, "--server="+launch.Via.Server, "--kubeconfig="+kubeconfig)
		if err != nil {
			return nil, err
		}
	}
	plain, err := freeAddress()
	if err != nil {
		return nil, err
	}
	r.URL = "http://" + plain.String()
	var securePort uint16
	if launch.HTTPS {
		secure, err := freeAddress()
		if err != nil {
			return nil, err
		}
		r.SecureURL = "https://" + secure.String()
		securePort = secure.Port()
	}
	args := slices.Concat(launch.Args, []string{
		"--kubeconfig=" + kubeconfig,
		fmt.Sprintf("--secure-port=%d", securePort),
	})
	if launch.HTTPS {
		args = append(args, "--bind-address="+loopback)
	}
	if launch.ByPort {
		args = append(args, "--address="+loopback, fmt.Sprintf("--port=%d", plain.Port()))
	} else {
		args = append(args, "--http-address="+plain.String())
	}
	if launch.Status {
		address, err := freeAddress()
		if err != nil {
			return nil, err
		}
		r.StatusURL = "http://" + address.String()
		args = append(args, "--status-address="+address.String())
	}
	if launch.Pprof {
		address, err := freeAddress()
		if err != nil {
			return nil, err
		}
		r.PprofURL = "http://" + address.String()
		args = append(args, "--pprof-address="+address.String())
	}
	if launch.Policy != "" {
		path, err := c.WriteFile("policy.yaml", []byte(launch.Policy))
		if err != nil {
			return nil, err
		}
		args = append(args, "--policy-config-file="+path)
	}
	env := []string{fmt.Sprintf("POD_NAME=reflex-%d", plain.Port()), "POD_NAMESPACE=" + ReflexNamespace}
	r.Process, err = c.Spawn(cmp.Or(launch.Binary, binary), args, env...)
	if err != nil {
		return nil, err
	}
	return r, nil
}

// AwaitReady waits for /readyz, which means that the caches are synced.
func (r *Reflex) AwaitReady(ctx context.Context) error { return r.awaitHTTP(ctx, r.URL+"/readyz") }

func (r *Reflex) Metrics(ctx context.Context) (Metrics, error) { return Scrape(ctx, r.URL+"/metrics") }

// Metrics is one scrape. Histograms appear as their _bucket, _sum and _count series.
type Metrics model.Vector

func Scrape(ctx context.Context, url string) (Metrics, error) {
	body, err := Get(ctx, url)
	if err != nil {
		return nil, err
	}
	decoder := expfmt.SampleDecoder{
		Dec:  expfmt.NewDecoder(bytes.NewReader(body), expfmt.NewFormat(expfmt.TypeTextPlain)),
		Opts: &expfmt.DecodeOptions{},
	}
	var metrics Metrics
	for {
		var family model.Vector
		err := decoder.Decode(&family)
		if errors.Is(err, io.EOF) {
			return metrics, nil
		}
		if err != nil {
			return nil, fmt.Errorf("parsing %s: %w", url, err)
		}
		metrics = append(metrics, family...)
	}
}

// Select returns the series of a metric that carry all the labels.
func (m Metrics) Select(name string, labels model.LabelSet) Metrics {
	return slices.DeleteFunc(slices.Clone(m), func(sample *model.Sample) bool {
		has := model.LabelSet(sample.Metric)
		return string(has[model.MetricNameLabel]) != name || !has.Merge(labels).Equal(has)
	})
}

func (m Metrics) Sum() float64 {
	var sum float64
	for _, sample := range m {
		sum += float64(sample.Value)
	}
	return sum
}

// AllowSteering lets ReflexAccount patch nodes.
func (c *Cluster) AllowSteering(ctx context.Context) error {
	manifest, err := RepoPath("deploy", "steering", "rbac.yaml")
	if err != nil {
		return err
	}
	_, err = c.Kubectl(ctx, "apply", "--validate=false", "-f", manifest)
	return err
}
