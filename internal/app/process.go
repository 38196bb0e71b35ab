package app

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"github.com/reflex-descheduler/reflex/internal/policy"
)

// adopt takes the settings of a DeschedulerConfiguration, except where a flag is given.
func (o *Options) adopt(p *policy.Process) {
	take(o, "leader-elect", &o.Election.Enabled, p.Election.Enabled && !o.Once)
	take(o, "leader-elect-lease-duration", &o.Election.LeaseDuration, p.Election.LeaseDuration.Duration)
	take(o, "leader-elect-renew-deadline", &o.Election.RenewDeadline, p.Election.RenewDeadline.Duration)
	take(o, "leader-elect-retry-period", &o.Election.RetryPeriod, p.Election.RetryPeriod.Duration)
	take(o, "leader-elect-resource-lock", &o.Election.Lock, p.Election.Lock)
	take(o, "leader-elect-resource-name", &o.Election.Name, p.Election.Name)
	take(o, "leader-elect-resource-namespace", &o.Election.Namespace, p.Election.Namespace)
	take(o, "client-connection-qps", &o.QPS, p.Client.QPS)
	take(o, "client-connection-burst", &o.Burst, int(p.Client.Burst))
	take(o, "secure-port", &o.Serving.SecurePort, 0)
	o.Kubeconfig, o.DryRun = cmp.Or(o.Kubeconfig, p.Client.Kubeconfig), o.DryRun || p.DryRun

	if o.Serving.HTTPAddress == "" {
		o.Serving.fromFile = slices.Compact([]string{o.overridden(p.HealthAddress), o.overridden(p.MetricsAddress)})
	}
}

func take[T any](o *Options, flag string, setting *T, value T) {
	if !o.Given(flag) {
		*setting = value
	}
}

// overridden applies Koordinator's --address and --port to an address of the file's.
func (o *Options) overridden(address string) string {
	host, port, _ := net.SplitHostPort(address)
	if o.Given("port") {
		port = strconv.Itoa(o.Serving.Port)
	}
	if port == "" || port == "0" {
		return ""
	}
	return net.JoinHostPort(cmp.Or(o.Serving.Address, host), port)
}
