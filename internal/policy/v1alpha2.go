package policy

import (
	"fmt"
	"net/url"
	"slices"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

const (
	v1alpha2   = "descheduler/v1alpha2"
	policyKind = "DeschedulerPolicy"
)

type typeMeta struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
}

// policyFile is the community descheduler's DeschedulerPolicy.
type policyFile struct {
	typeMeta
	// Metadata means nothing here, but a file with a kind often has it.
	Metadata yaml.Node `json:"metadata"`

	NodeSelector string `json:"nodeSelector"`
	limitsFile
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds"`
	FailureEvents      bool   `json:"evictionFailureEventNotification"`
	MetricsCollector   struct {
		Enabled bool `json:"enabled"`
	} `json:"metricsCollector"`
	MetricsProviders []providerFile      `json:"metricsProviders"`
	Profiles         []scopedProfileFile `json:"profiles"`
}

type providerFile struct {
	Source     string          `json:"source"`
	Prometheus *prometheusFile `json:"prometheus"`
}

type prometheusFile struct {
	URL       string `json:"url"`
	AuthToken *struct {
		SecretReference struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"secretReference"`
	} `json:"authToken"`
}

// scopedProfileFile adds Reflex's own nodeSelector to the community's profile.
type scopedProfileFile struct {
	profileFile
	NodeSelector string `json:"nodeSelector"`
}

type limitsFile struct {
	MaxPerNode      *uint `json:"maxNoOfPodsToEvictPerNode"`
	MaxPerNamespace *uint `json:"maxNoOfPodsToEvictPerNamespace"`
	MaxTotal        *uint `json:"maxNoOfPodsToEvictTotal"`
}

func (f *limitsFile) limits() Limits {
	return Limits{PerNode: f.MaxPerNode, PerNamespace: f.MaxPerNamespace, Total: f.MaxTotal}
}

func (l *loader) convert(root *yaml.Node) *Policy {
	file := &policyFile{}
	l.Decode(root, file, nil)
	var errs field.ErrorList
	policy := &Policy{
		NodeSelector:       parseSelector(file.NodeSelector, field.NewPath("nodeSelector"), &errs),
		Limits:             file.limits(),
		GracePeriodSeconds: file.GracePeriodSeconds,
		FailureEvents:      file.FailureEvents,
		PrometheusURL:      l.prometheusURL(file),
	}
	if file.GracePeriodSeconds != nil && *file.GracePeriodSeconds < 0 {
		errs = append(errs, field.Invalid(field.NewPath("gracePeriodSeconds"), *file.GracePeriodSeconds, "must not be negative"))
	}
	for i := range file.Profiles {
		path := field.NewPath("profiles").Index(i)
		profile := l.profile(&file.Profiles[i].profileFile, path)
		profile.NodeSelector = parseSelector(file.Profiles[i].NodeSelector, path.Child("nodeSelector"), &errs)
		policy.Profiles = append(policy.Profiles, profile)
	}
	l.report(errs)
	return policy
}

func (l *loader) prometheusURL(file *policyFile) (address string) {
	sources := []string{"KubernetesMetrics", "Prometheus"}
	var seen []string
	if file.MetricsCollector.Enabled {
		seen = append(seen, "KubernetesMetrics")
	}
	for i, provider := range file.MetricsProviders {
		path := field.NewPath("metricsProviders").Index(i)
		if provider.Source == "" && provider.Prometheus != nil {
			provider.Source = "Prometheus"
		}
		switch {
		case !slices.Contains(sources, provider.Source):
			l.Dropped(path.Child("source"), fmt.Sprintf("unknown source %q%s", provider.Source, strictyaml.DidYouMean(provider.Source, sources)))
		case slices.Contains(seen, provider.Source):
			l.Errorf(path.Child("source"), "%s is configured twice", provider.Source)
		case provider.Source != "Prometheus":
		case provider.Prometheus == nil:
			l.Errorf(path.Child("prometheus", "url"), "is required")
		case provider.Prometheus.AuthToken != nil:
			l.Errorf(path.Child("prometheus", "authToken"), "this version cannot send a token to Prometheus")
		default:
			address = provider.Prometheus.URL
			if err := CheckURL(address); err != nil {
				l.Errorf(path.Child("prometheus", "url"), "%v", err)
			}
		}
		seen = append(seen, provider.Source)
	}
	return address
}

// CheckURL checks the address of a Prometheus server. The error does not repeat
// the address, which may hold a password.
func CheckURL(address string) error {
	if u, err := url.Parse(address); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return fmt.Errorf("must be an http or https URL, such as %q", "http://prometheus.monitoring:9090")
	}
	return nil
}
