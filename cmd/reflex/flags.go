package main

import (
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/reflex-descheduler/reflex/internal/app"
	"github.com/reflex-descheduler/reflex/internal/install"
	"github.com/reflex-descheduler/reflex/internal/policy"
)

// runFlags are shared by `reflex` and `reflex run`. A flag that the community descheduler also
// has keeps the same default.
type runFlags struct {
	app.Options
	logFormat string
	verbosity int
}

func registerPolicyFlags(flags *pflag.FlagSet, source *app.PolicySource) {
	flags.StringSliceVar(&source.Presets, "preset", nil,
		"Built-in policies to combine, instead of a policy file: "+strings.Join(policy.Presets, ", "))
	flags.BoolVar(&source.EvictLocalStorage, "evict-local-storage", false,
		"Also move pods with emptyDir or hostPath volumes, whose data is then lost or left behind")
	flags.BoolVar(&source.LenientPolicy, "lenient-policy", false,
		"Warn about unknown fields instead of failing, in the scheduler configuration and outside the policy's plugin args")
	flags.StringVar(&source.PrometheusURL, "prometheus-url", "",
		"The Prometheus server to read node load from; adds ReduceHighLoadNode to the default preset")
	flags.StringVar(&source.PrometheusTokenFile, "prometheus-token-file", "",
		"A file that holds the bearer token for Prometheus")
	flags.StringVar(&source.PrometheusCAFile, "prometheus-ca-file", "",
		"A PEM file with a CA to trust for Prometheus, in addition to the system's")
}

func registerSchedulerFlag(flags *pflag.FlagSet, files *[]string) {
	flags.StringArrayVar(files, "scheduler-config", nil,
		"A KubeSchedulerConfiguration file, to predict where pods land; may be repeated (default: the scheduler's defaults)")
}

func (f *runFlags) register(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.SetNormalizeFunc(install.WithDashes)
	f.FlagChanged = flags.Changed
	f.registerDescheduling(flags)
	f.registerClient(flags)
	registerElectionFlags(flags, &f.Election)
	registerServingFlags(flags, &f.Serving)
	f.registerLogging(flags)
	registerIgnoredFlags(flags)
}

func (f *runFlags) registerDescheduling(flags *pflag.FlagSet) {
	flags.StringVar(&f.PolicyFile, "policy-config-file", "",
		"The policy file, which is reloaded when it changes (default: the default preset)")
	flags.StringVar(&f.PolicyFile, "config", "", "The same as --policy-config-file")
	registerPolicyFlags(flags, &f.PolicySource)
	registerSchedulerFlag(flags, &f.SchedulerFiles)
	flags.DurationVar(&f.BalanceDelay, "balance-delay", time.Second,
		"How long the cluster must be quiet before balancing runs; balancing waits at most five times this long")
	flags.DurationVar(&f.Interval, "descheduling-interval", 0,
		"The sliding window over which the maxNoOfPodsToEvict limits count (default 5m); it does not delay evictions")
	flags.BoolVar(&f.DryRun, "dry-run", false, "Log and count the moves, but change nothing")
	flags.DurationVar(&f.Timeout, "timeout", 0,
		"The longest that a single pass may take (default: 1m more than its rules need to settle, measure and carry out a plan)")
	flags.StringVar(&f.StateName, "state-configmap", "reflex-state",
		"The ConfigMap, in Reflex's namespace, that keeps eviction counts, back-offs and moves across restarts")
}

func (f *runFlags) registerClient(flags *pflag.FlagSet) {
	flags.StringVar(&f.Kubeconfig, "kubeconfig", "",
		"The kubeconfig file (default: $KUBECONFIG, else the in-cluster config)")
	flags.StringVar(&f.Context, "context", "", "The kubeconfig context to use")
	flags.StringVar(&f.Kubeconfig, "client-connection-kubeconfig", "", "The same as --kubeconfig")
	flags.Float32Var(&f.QPS, "client-connection-qps", 0, "A limit on API requests per second (default: none)")
	flags.IntVar(&f.Burst, "client-connection-burst", 0, "The burst allowed over --client-connection-qps (default 10)")
}

func registerElectionFlags(flags *pflag.FlagSet, election *app.Election) {
	flags.BoolVar(&election.Enabled, "leader-elect", false, "Act only while holding a Lease; other replicas stand by")
	flags.DurationVar(&election.LeaseDuration, "leader-elect-lease-duration", 137*time.Second,
		"How long a standby waits after the leader's last renewal before it takes over")
	flags.DurationVar(&election.RenewDeadline, "leader-elect-renew-deadline", 107*time.Second,
		"How long the leader tries to renew the Lease before it exits")
	flags.DurationVar(&election.RetryPeriod, "leader-elect-retry-period", 26*time.Second,
		"The time between attempts to acquire or renew the Lease")
	flags.StringVar(&election.Lock, "leader-elect-resource-lock", "leases", "The type of lock; only leases is supported")
	flags.StringVar(&election.Name, "leader-elect-resource-name", "descheduler", "The Lease's name")
	flags.StringVar(&election.Namespace, "leader-elect-resource-namespace", "kube-system", "The Lease's namespace")
}

func registerServingFlags(flags *pflag.FlagSet, serving *app.Serving) {
	flags.StringVar(&serving.HTTPAddress, "http-address", "",
		"Also serve /metrics, /healthz and /readyz over plain HTTP at this host:port")
	flags.StringVar(&serving.StatusAddress, "status-address", "",
		"Serve the status page at this host:port; it shows pod and node names without authentication")
	flags.StringVar(&serving.PprofAddress, "pprof-address", "",
		"Serve Go's profiles under /debug/pprof at this host:port, without authentication")
	flags.StringVar(&serving.BindAddress, "bind-address", "0.0.0.0", "The IP address for HTTPS")
	flags.IntVar(&serving.SecurePort, "secure-port", 10258, "The port for HTTPS; 0 turns it off")
	flags.StringVar(&serving.Address, "address", "",
		"The IP address for HTTP; overrides the one in a DeschedulerConfiguration")
	flags.IntVar(&serving.Port, "port", 0,
		"The port for HTTP, or 0 for none; overrides the one in a DeschedulerConfiguration")
	flags.BoolVar(&serving.DisableMetrics, "disable-metrics", false, "Do not serve /metrics")
	flags.BoolVar(&serving.EnableHTTP2, "enable-http2", false, "Offer HTTP/2 over HTTPS")
	flags.StringVar(&serving.CertFile, "tls-cert-file", "", "The serving certificate (default: self-signed)")
	flags.StringVar(&serving.KeyFile, "tls-private-key-file", "", "The private key for --tls-cert-file")
	flags.StringVar(&serving.CertDir, "cert-dir", "",
		"A directory with apiserver.crt and apiserver.key, used unless --tls-cert-file is set")
	flags.StringVar(&serving.MinTLSVersion, "tls-min-version", "",
		"The oldest TLS version to accept (default VersionTLS12)")
	flags.StringSliceVar(&serving.CipherSuites, "tls-cipher-suites", nil, "The TLS cipher suites to accept (default: Go's)")
}

func (f *runFlags) registerLogging(flags *pflag.FlagSet) {
	flags.StringVar(&f.logFormat, "logging-format", "text", "The log format: text or json")
	flags.IntVarP(&f.verbosity, "v", "v", 0,
		"Log verbosity: 1 logs every blocked move, and 4 or more adds client-go's debug lines")
}
