package app

import (
	"errors"
	"fmt"
	"hash/crc32"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Options are the settings of one run, as the flags give them.
type Options struct {
	Version string

	// Given reports whether a flag was set.
	Given func(flag string) bool

	PolicySource
	SchedulerFiles []string
	BalanceDelay   time.Duration
	// Interval is the window of the policy's limits. Zero is the default window.
	Interval time.Duration
	DryRun   bool
	Once     bool
	// OnceByDefault says that Once is only for want of an interval.
	OnceByDefault bool
	Timeout       time.Duration
	// StateName names the ConfigMap that holds the state.
	StateName string

	Kubeconfig, Context string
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
	StatusAddress  string
	BindAddress    string
	SecurePort     int
	DisableMetrics bool
	EnableHTTP2    bool
	// Address and Port are Koordinator's, and override a DeschedulerConfiguration's.
	Address  string
	Port     int
	fromFile []string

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
	case o.Once && o.Election.Enabled && !o.DryRun:
		return errors.New("--leader-elect is for a lasting run: use `reflex run` without --once, or set --descheduling-interval")
	case len(validation.IsDNS1123Subdomain(o.StateName)) > 0:
		return fmt.Errorf("--state-configmap is %q, which is not a valid name", o.StateName)
	case o.Election.Lock != "leases":
		return fmt.Errorf("--leader-elect-resource-lock is %q, but must be leases", o.Election.Lock)
	}
	return nil
}

// taintOwner is the state's name, as two Reflexes in a cluster differ in that.
func taintOwner(home, stateName string) string {
	owner := home + "." + stateName
	if len(validation.IsValidLabelValue(owner)) > 0 {
		return fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(owner)))
	}
	return owner
}
