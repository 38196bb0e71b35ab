package app

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflex-descheduler/reflex/internal/policy"
)

// Options are the settings of one run, as the flags give them.
type Options struct {
	Version string

	PolicyFile     string
	LenientPolicy  bool
	SchedulerFiles []string
	PrometheusURL  string
	// Interval is the window of the policy's limits. Zero is the default window.
	Interval time.Duration
	DryRun   bool
	Once     bool
	Timeout  time.Duration
	// StateName names the ConfigMap that holds the state.
	StateName string

	Kubeconfig string
	// QPS is zero for no client-side limit.
	QPS   float32
	Burst int

	Election Election
	Serving  Serving
}

// Election are the settings of leader election.
type Election struct {
	Enabled                                   bool
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
	Lock, Name, Namespace                     string
}

// Serving says where /metrics, /healthz and /readyz are served.
type Serving struct {
	HTTPAddress    string
	BindAddress    string
	SecurePort     int
	DisableMetrics bool
	EnableHTTP2    bool

	CertDir, CertFile, KeyFile string
	MinTLSVersion              string
	CipherSuites               []string
}

func (o *Options) validate() error {
	switch {
	case o.Interval < 0:
		return errors.New("--descheduling-interval must not be negative")
	case o.Timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case o.Once && o.Election.Enabled && !o.DryRun:
		return errors.New("--leader-elect is for a lasting run: use `reflex run` without --once, or set --descheduling-interval")
	case len(validation.IsDNS1123Subdomain(o.StateName)) > 0:
		return fmt.Errorf("--state-configmap is %q, which is not a valid name", o.StateName)
	case o.Election.Lock != "leases":
		return fmt.Errorf("--leader-elect-resource-lock is %q, but must be leases", o.Election.Lock)
	}
	if err := policy.CheckURL(o.PrometheusURL); o.PrometheusURL != "" && err != nil {
		return fmt.Errorf("--prometheus-url %w", err)
	}
	return nil
}
