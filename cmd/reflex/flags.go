package main

import (
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflex-descheduler/reflex/internal/app"
	"github.com/reflex-descheduler/reflex/internal/policy"
)

// runFlags are shared by `reflex` and `reflex run`. Where the community
// descheduler has the same flag, so is the default.
type runFlags struct {
	app.Options
	logFormat string
	verbosity int
}

func registerSource(flags *pflag.FlagSet, source *app.PolicySource) {
	flags.StringSliceVar(&source.Presets, "preset", nil, "Built-in policies to combine, in place of a file: "+strings.Join(policy.Presets, ", "))
	flags.BoolVar(&source.LenientPolicy, "lenient-policy", false, "Only warn of unknown fields in the scheduler configuration, and in the policy outside a plugin's args")
	flags.StringVar(&source.PrometheusURL, "prometheus-url", "", "Where to read node load; adds ReduceHighLoadNode to the default preset")
	flags.StringVar(&source.PrometheusTokenFile, "prometheus-token-file", "", "A bearer token for Prometheus")
	flags.StringVar(&source.PrometheusCAFile, "prometheus-ca-file", "", "A further certificate authority to trust for Prometheus")
}

func registerSchedulers(flags *pflag.FlagSet, files *[]string) {
	flags.StringArrayVar(files, "scheduler-config", nil, "A KubeSchedulerConfiguration to predict with; may be repeated (default: the scheduler's defaults)")
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags, f.Given = false, flags.Changed
	flags.StringVar(&f.PolicyFile, "policy-config-file", "", "The policy, which is reloaded when it changes (default: the default preset)")
	flags.StringVar(&f.PolicyFile, "config", "", "The same as --policy-config-file")
	registerSource(flags, &f.PolicySource)
	registerSchedulers(flags, &f.SchedulerFiles)
	flags.DurationVar(&f.BalanceDelay, "balance-delay", time.Second, "How long balancing waits for a burst of changes to end; at most five times that in all")
	flags.DurationVar(&f.Interval, "descheduling-interval", 0, "The sliding window of the policy's limits (default 5m); it delays nothing")
	flags.BoolVar(&f.DryRun, "dry-run", false, "Log and count the moves, but change nothing")
	flags.DurationVar(&f.Timeout, "timeout", time.Minute, "How long a single pass waits for its own paced moves")
	flags.StringVar(&f.StateName, "state-configmap", "reflex-state", "The ConfigMap, in Reflex's namespace, that keeps limits, back-offs and moves over a restart")

	flags.StringVar(&f.Kubeconfig, "kubeconfig", "", "The cluster to act on (default: $KUBECONFIG, else the pod's own)")
	flags.StringVar(&f.Context, "context", "", "The context of the kubeconfig to act on")
	flags.StringVar(&f.Kubeconfig, "client-connection-kubeconfig", "", "The same as --kubeconfig")
	flags.Float32Var(&f.QPS, "client-connection-qps", 0, "A limit on API requests per second (default: none)")
	flags.IntVar(&f.Burst, "client-connection-burst", 0, "The burst allowed over --client-connection-qps (default 10)")

	election := &f.Election
	flags.BoolVar(&election.Enabled, "leader-elect", false, "Act only while holding a Lease; other replicas stand by")
	flags.DurationVar(&election.LeaseDuration, "leader-elect-lease-duration", 137*time.Second, "How long a standby waits for a silent leader")
	flags.DurationVar(&election.RenewDeadline, "leader-elect-renew-deadline", 107*time.Second, "How long the leader tries to renew before it exits")
	flags.DurationVar(&election.RetryPeriod, "leader-elect-retry-period", 26*time.Second, "The time between attempts to take or renew the Lease")
	flags.StringVar(&election.Lock, "leader-elect-resource-lock", "leases", "The kind of lock; only leases")
	flags.StringVar(&election.Name, "leader-elect-resource-name", "descheduler", "The Lease's name")
	flags.StringVar(&election.Namespace, "leader-elect-resource-namespace", "kube-system", "The Lease's namespace")

	serving := &f.Serving
	flags.StringVar(&serving.HTTPAddress, "http-address", "", "Also serve /metrics, /healthz and /readyz over plain HTTP at this host:port")
	flags.StringVar(&serving.StatusAddress, "status-address", "", "Serve the status page, which shows names to anyone who can reach it, at this host:port")
	flags.StringVar(&serving.BindAddress, "bind-address", "0.0.0.0", "The IP address for HTTPS")
	flags.IntVar(&serving.SecurePort, "secure-port", 10258, "The port for HTTPS; 0 turns it off")
	flags.StringVar(&serving.Address, "address", "", "The IP address for HTTP, in place of a DeschedulerConfiguration's")
	flags.IntVar(&serving.Port, "port", 0, "The port for HTTP, in place of a DeschedulerConfiguration's; 0 turns it off")
	flags.BoolVar(&serving.DisableMetrics, "disable-metrics", false, "Do not serve /metrics")
	flags.BoolVar(&serving.EnableHTTP2, "enable-http2", false, "Offer HTTP/2 over HTTPS")
	flags.StringVar(&serving.CertFile, "tls-cert-file", "", "The serving certificate (default: self-signed)")
	flags.StringVar(&serving.KeyFile, "tls-private-key-file", "", "The key of --tls-cert-file")
	flags.StringVar(&serving.CertDir, "cert-dir", "", "A folder that may hold apiserver.crt and apiserver.key")
	flags.StringVar(&serving.MinTLSVersion, "tls-min-version", "", "The oldest TLS version to accept (default VersionTLS12)")
	flags.StringSliceVar(&serving.CipherSuites, "tls-cipher-suites", nil, "The TLS cipher suites to accept (default: Go's)")

	flags.StringVar(&f.logFormat, "logging-format", "text", "text or json")
	flags.IntVarP(&f.verbosity, "v", "v", 0, "Verbosity: 1 logs every blocked move, and more adds client-go's detail")

	for _, name := range inertSwitches {
		flags.Bool(name, false, "")
		flags.Lookup(name).Hidden = true
	}
	for _, name := range inertSettings {
		flags.String(name, "", "")
		flags.Lookup(name).Hidden = true
	}
}

// The flags of the community descheduler, and of Koordinator's, that mean nothing to Reflex.
var (
	inertSwitches = []string{
		"disable-http2-serving", "log-json-split-stream", "log-text-split-stream", "otel-fallback-no-op-on-error",
		"permit-address-sharing", "permit-port-sharing",
		"add_dir_header", "alsologtostderr", "logtostderr", "one_output", "skip_headers", "skip_log_headers", "profiling", "contention-profiling",
	}
	inertSettings = []string{
		"feature-gates", "http2-max-streams-per-connection", "log-flush-frequency", "log-json-info-buffer-size",
		"log-text-info-buffer-size", "otel-collector-endpoint", "otel-sample-rate", "otel-service-name",
		"otel-trace-namespace", "otel-transport-ca-cert", "tls-curve-preferences", "tls-sni-cert-key", "vmodule",
		"log_backtrace_at", "log_dir", "log_file", "log_file_max_size", "stderrthreshold",
	}
)

func inertFlagsSet(flags *pflag.FlagSet) []string {
	return slices.DeleteFunc(slices.Concat(inertSwitches, inertSettings), func(name string) bool { return !flags.Changed(name) })
}
