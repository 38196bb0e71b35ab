package app

import (
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Options are the settings of one run, as the flags give them.
type Options struct {
	Version string

	// FlagChanged reports whether a flag was set on the command line.
	FlagChanged func(flag string) bool

	PolicySource
	SchedulerFiles []string
	BalanceDelay   time.Duration
	// Interval is the sliding window of the policy's limits. Zero selects the default window.
	Interval time.Duration
	DryRun   bool
	Once     bool
	// OnceByDefault is true if Once follows from a missing --descheduling-interval rather than from
	// --once.
	OnceByDefault bool
	Timeout       time.Duration
	// ExitCode makes a single pass fail if a move stays blocked, or a replacement stays Pending.
	ExitCode bool
	// StateName names the ConfigMap that holds the state.
	StateName string

	Kubeconfig, Context string
	// QPS is zero for no client-side limit.
	QPS   float32
	Burst int

	Election Election
	Serving  Serving
}

// Election holds the leader election settings.
type Election struct {
	Enabled                                   bool
	LeaseDuration, RenewDeadline, RetryPeriod time.Duration
	Lock, Name, Namespace                     string
}

// Serving says where /metrics, /healthz and /readyz are served.
type Serving struct {
	HTTPAddress    string
	StatusAddress  string
	PprofAddress   string
	BindAddress    string
	SecurePort     int
	DisableMetrics bool
	EnableHTTP2    bool
	// Address and Port are Koordinator's flags. They override the addresses in a
	// DeschedulerConfiguration.
	Address string
	Port    int
	// configuredAddresses are the HTTP addresses from a DeschedulerConfiguration, after those overrides.
	configuredAddresses []string

	CertDir, CertFile, KeyFile string
	MinTLSVersion              string
	CipherSuites               []string
}

func (o *Options) validate() error {
	switch {
	case o.Interval < 0:
		return errors.New("--descheduling-interval must not be negative")
	case o.BalanceDelay < 0:
		return errors.New("--balance-delay must not be negative")
	case o.Timeout <= 0:
		return errors.New("--timeout must be more than 0")
	case o.ExitCode && !o.Once:
		return errors.New("--exit-code is for a single pass, so it needs --once")
	case o.Once && o.Election.Enabled && !o.DryRun:
		return errors.New("--leader-elect is for a lasting run, not a single pass: " +
			"use `reflex run` without --once, or set --descheduling-interval")
	case len(validation.IsDNS1123Subdomain(o.StateName)) > 0:
		return fmt.Errorf("--state-configmap is %q, which is not a valid ConfigMap name", o.StateName)
	case o.Election.Lock != "leases":
		return fmt.Errorf("--leader-elect-resource-lock is %q, but must be leases", o.Election.Lock)
	}
	return nil
}
