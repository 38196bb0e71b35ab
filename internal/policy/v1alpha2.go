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

	NodeSelector       string `json:"nodeSelector"`
	MaxPerNode         *uint  `json:"maxNoOfPodsToEvictPerNode"`
	MaxPerNamespace    *uint  `json:"maxNoOfPodsToEvictPerNamespace"`
	MaxTotal           *uint  `json:"maxNoOfPodsToEvictTotal"`
	GracePeriodSeconds *int64 `json:"gracePeriodSeconds"`
	FailureEvents      bool   `json:"evictionFailureEventNotification"`
	MetricsCollector   struct {
		Enabled bool `json:"enabled"`
	} `json:"metricsCollector"`
	MetricsProviders []providerFile `json:"metricsProviders"`
	Profiles         []profileFile  `json:"profiles"`
}

type providerFile struct {
	Source     string `json:"source"`
	Prometheus *struct {
		URL       string `json:"url"`
		AuthToken *struct {
			SecretReference struct {
				Namespace string `json:"namespace"`
				Name      string `json:"name"`
			} `json:"secretReference"`
		} `json:"authToken"`
	} `json:"prometheus"`
}

type profileFile struct {
	Name         string `json:"name"`
	PluginConfig []struct {
		Name string    `json:"name"`
		Args yaml.Node `json:"args"`
	} `json:"pluginConfig"`
	Plugins struct {
		Deschedule pluginSet `json:"deschedule"`
		Balance    pluginSet `json:"balance"`
		// An evictor is always on, so the rest at most say which.
		Evict                  pluginSet `json:"evict"`
		Filter                 pluginSet `json:"filter"`
		PreEvictionFilter      pluginSet `json:"preEvictionFilter"`
		PreEvictionFilterLower pluginSet `json:"preevictionfilter"`
		Presort                pluginSet `json:"presort"`
		Sort                   pluginSet `json:"sort"`
	} `json:"plugins"`
}

type pluginSet struct {
	Enabled  []string `json:"enabled"`
	Disabled []string `json:"disabled"`
}

func (l *loader) convert(file *policyFile) *Policy {
	var errs field.ErrorList
	policy := &Policy{
		NodeSelector:       parseSelector(file.NodeSelector, field.NewPath("nodeSelector"), &errs),
		Limits:             Limits{PerNode: file.MaxPerNode, PerNamespace: file.MaxPerNamespace, Total: file.MaxTotal},
		GracePeriodSeconds: file.GracePeriodSeconds,
		FailureEvents:      file.FailureEvents,
		PrometheusURL:      l.prometheusURL(file),
	}
	if file.GracePeriodSeconds != nil && *file.GracePeriodSeconds < 0 {
		errs = append(errs, field.Invalid(field.NewPath("gracePeriodSeconds"), *file.GracePeriodSeconds, "must not be negative"))
	}
	l.report(errs)
	for i := range file.Profiles {
		policy.Profiles = append(policy.Profiles, l.profile(&file.Profiles[i], field.NewPath("profiles").Index(i)))
	}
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

func (l *loader) profile(file *profileFile, path *field.Path) Profile {
	configured := map[string]Args{}
	for i := range file.PluginConfig {
		config, at := &file.PluginConfig[i], path.Child("pluginConfig").Index(i)
		plugin, ok := l.plugin(config.Name, at.Child("name"))
		if !ok {
			continue
		}
		args := l.args(plugin, &config.Args, at.Child("args"))
		if configured[plugin.Name] != nil {
			l.Warnf(at, "%s is configured twice; the first entry applies", plugin.Name)
			continue
		}
		configured[plugin.Name] = args
	}
	argsOf := func(plugin Plugin, at *field.Path) Args {
		if args := configured[plugin.Name]; args != nil {
			return args
		}
		return l.args(plugin, &yaml.Node{}, at.Child("args"))
	}

	evictor := evictorPlugin
	if configured[migrationController] != nil || slices.Contains(slices.Concat(file.Plugins.Evict.Enabled, file.Plugins.Filter.Enabled), migrationController) {
		if evictor = migrationPlugin; configured[defaultEvictor] != nil {
			l.Errorf(path.Child("pluginConfig"), "has %s beside %s; a profile has one evictor, and either takes the other's args", defaultEvictor, migrationController)
		}
	}
	profile := Profile{Name: file.Name, Evictor: argsOf(evictor, path).(*evictorArgs).evictor}
	for _, list := range []struct {
		key   string
		point Point
		set   pluginSet
	}{
		{"deschedule", Deschedule, file.Plugins.Deschedule},
		{"balance", Balance, file.Plugins.Balance},
		{"evict", filter, file.Plugins.Evict},
		{"filter", filter, file.Plugins.Filter},
		{"preEvictionFilter", filter, file.Plugins.PreEvictionFilter},
		{"preevictionfilter", filter, file.Plugins.PreEvictionFilterLower},
	} {
		for i, name := range list.set.Enabled {
			at := path.Child("plugins", list.key, "enabled").Index(i)
			plugin, ok := l.plugin(name, at)
			switch {
			case !ok:
			case plugin.Point != list.point:
				l.Errorf(at, "%s belongs under plugins.%s.enabled", name, plugin.Point)
			case plugin.Point != filter && !slices.Contains(list.set.Enabled[:i], name):
				profile.Rules = append(profile.Rules, Rule{Plugin: plugin, Args: argsOf(plugin, at)})
			}
		}
	}
	return profile
}
