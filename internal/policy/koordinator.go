package policy

import (
	"cmp"
	"net"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

const (
	configurationKind = "DeschedulerConfiguration"
	koordinatorName   = "koord-descheduler"
	koordinatorPort   = "10251"
)

// lacking are Koordinator's plugins that Reflex does not have.
var lacking = []string{"CustomPriority", "FragmentationAware", "ScaleDownBinPack"}

// Process is what a DeschedulerConfiguration says that flags otherwise do.
type Process struct {
	Interval metav1.Duration `json:"deschedulingInterval"`
	DryRun   bool            `json:"dryRun"`
	Election struct {
		Enabled       bool            `json:"leaderElect"`
		LeaseDuration metav1.Duration `json:"leaseDuration"`
		RenewDeadline metav1.Duration `json:"renewDeadline"`
		RetryPeriod   metav1.Duration `json:"retryPeriod"`
		Lock          string          `json:"resourceLock"`
		Name          string          `json:"resourceName"`
		Namespace     string          `json:"resourceNamespace"`
	} `json:"leaderElection"`
	Client struct {
		Kubeconfig string  `json:"kubeconfig"`
		QPS        float32 `json:"qps"`
		Burst      uint32  `json:"burst"`
		// Reflex always speaks protobuf.
		ContentType string `json:"contentType"`
		Accept      string `json:"acceptContentTypes"`
	} `json:"clientConnection"`
	// The addresses are host:port, or empty for none.
	HealthAddress  string `json:"healthzBindAddress"`
	MetricsAddress string `json:"metricsBindAddress"`
}

// configurationFile is Koordinator's DeschedulerConfiguration.
type configurationFile struct {
	typeMeta
	Metadata yaml.Node `json:"metadata"`
	Process
	limitsFile
	MetricsProviders []providerFile        `json:"metricsProviders"`
	NodeSelector     *metav1.LabelSelector `json:"nodeSelector"`
	Profiles         []struct {
		profileFile
		NodeSelector *metav1.LabelSelector `json:"nodeSelector"`
	} `json:"profiles"`
}

func (l *loader) convertConfiguration(root *yaml.Node) *Policy {
	var file configurationFile
	election := &file.Election
	election.Enabled, election.Lock, election.Name, election.Namespace = true, "leases", koordinatorName, "koordinator-system"
	election.LeaseDuration.Duration, election.RenewDeadline.Duration, election.RetryPeriod.Duration = 15*time.Second, 10*time.Second, 2*time.Second
	l.koordinator = true
	l.Decode(root, &file, nil, "enableProfiling", "enableContentionProfiling")

	errs := NotNegative(file.Interval, field.NewPath("deschedulingInterval"))
	file.HealthAddress = listenAddress(file.HealthAddress, field.NewPath("healthzBindAddress"), &errs)
	file.MetricsAddress = listenAddress(file.MetricsAddress, field.NewPath("metricsBindAddress"), &errs)
	for arg, limit := range map[string]**uint{"PerNode": &file.MaxPerNode, "PerNamespace": &file.MaxPerNamespace, "Total": &file.MaxTotal} {
		if *limit != nil && **limit == 0 {
			l.Warnf(field.NewPath("maxNoOfPodsToEvict"+arg), "0 is unlimited here, as the ACK manual says; open-source Koordinator reads it as none allowed")
			*limit = nil
		}
	}
	policy := &Policy{NodeSelector: ParseLabelSelector(file.NodeSelector, field.NewPath("nodeSelector"), &errs), Limits: file.limits(), Process: &file.Process}
	policy.Prometheus = l.prometheus(file.MetricsProviders, false)
	for i := range file.Profiles {
		source, path := &file.Profiles[i], field.NewPath("profiles").Index(i)
		profile := l.profile(&source.profileFile, path)
		profile.NodeSelector = ParseLabelSelector(source.NodeSelector, path.Child("nodeSelector"), &errs)
		if len(file.Profiles) == 1 {
			profile.Name = cmp.Or(profile.Name, koordinatorName)
		}
		// So that a reload into a dry run holds at once.
		if file.DryRun {
			profile.Evictor.DryRun, profile.evictor.Args.(*evictorArgs).DryRun = true, true
		}
		policy.Profiles = append(policy.Profiles, profile)
	}
	l.report(errs)
	return policy
}

func listenAddress(address string, path *field.Path, errs *field.ErrorList) string {
	if address == "" || net.ParseIP(address) != nil {
		return net.JoinHostPort(cmp.Or(address, "0.0.0.0"), koordinatorPort)
	}
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		*errs = append(*errs, field.Invalid(path, address, "must be an IP address, with or without a port"))
	}
	if port == "0" {
		return ""
	}
	return address
}

// withFullSelector rewrites the ACK manual's flat labelSelector as matchLabels.
func withFullSelector(args *yaml.Node) *yaml.Node {
	pairs := strictyaml.Pairs(args)
	for i, pair := range pairs {
		inner := strictyaml.Pairs(pair.Value)
		nested := slices.ContainsFunc(inner, func(p strictyaml.Pair) bool {
			return p.Value.Kind != yaml.ScalarNode || p.Key.Value == "matchLabels" || p.Key.Value == "matchExpressions"
		})
		if pair.Key.Value == "labelSelector" && len(inner) > 0 && !nested {
			pairs[i].Value = strictyaml.Mapping(strictyaml.Pair{Key: strictyaml.Scalar("matchLabels"), Value: pair.Value})
			return strictyaml.Mapping(pairs...)
		}
	}
	return args
}
