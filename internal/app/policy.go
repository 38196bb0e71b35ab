package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/strictyaml"
	"github.com/reflex-descheduler/reflex/reactors"
)

const defaultWindow = 5 * time.Minute

// PolicySource says where the policy comes from.
type PolicySource struct {
	// PolicyFile is "-" for standard input.
	PolicyFile                            string
	Presets                               []string
	LenientPolicy                         bool
	PrometheusURL                         string
	PrometheusTokenFile, PrometheusCAFile string
}

func (s *PolicySource) name() string {
	if s.PolicyFile == "-" {
		return "standard input"
	}
	return cmp.Or(s.PolicyFile, "the built-in policy")
}

func (s *PolicySource) read() ([]byte, error) {
	if err := policy.CheckURL(s.PrometheusURL); s.PrometheusURL != "" && err != nil {
		return nil, fmt.Errorf("--prometheus-url %w", err)
	}
	switch {
	case s.PolicyFile != "" && len(s.Presets) > 0:
		return nil, errors.New("give a policy file or --preset, not both; `reflex validate --preset NAME -o yaml` prints a preset to build on")
	case s.PolicyFile == "" && len(s.Presets) == 0:
		return policy.Preset([]string{policy.DefaultPreset}, s.PrometheusURL != "")
	case s.PolicyFile == "":
		return policy.Preset(s.Presets, s.PrometheusURL != "")
	}
	data, err := readLimited(s.PolicyFile)
	if err != nil {
		return nil, fmt.Errorf("reading the policy: %w", err)
	}
	return data, nil
}

// readLimited reads just enough of a huge file for it to be refused.
func readLimited(path string) (data []byte, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	return io.ReadAll(io.LimitReader(file, strictyaml.MaxBytes+1))
}

func (s *PolicySource) parse(data []byte) (p *policy.Policy, warnings []string, err error) {
	if p, warnings, err = policy.Load(data, policy.Options{Plugins: reactors.Plugins(), Lenient: s.LenientPolicy}); err != nil {
		return nil, warnings, fmt.Errorf("%s is not a valid policy:\n%w", s.name(), err)
	}
	if s.PrometheusURL != "" {
		p.Prometheus = p.Prometheus.At(s.PrometheusURL)
	}
	if settings := &p.Prometheus; settings.URL != "" {
		settings.Token.File, settings.TLS.CAFile = cmp.Or(s.PrometheusTokenFile, settings.Token.File), cmp.Or(s.PrometheusCAFile, settings.TLS.CAFile)
	}
	return p, warnings, nil
}

func (s *PolicySource) checkPrometheus(p *policy.Policy) error {
	if rules := needingPrometheus(p); len(rules) > 0 && p.Prometheus.URL == "" {
		return fmt.Errorf("%s gives %s a query, which needs metricsProviders[].prometheus.url or --prometheus-url", s.name(), rules[0])
	}
	return nil
}

func (s *PolicySource) load(data []byte, log *zap.Logger) (*policy.Policy, error) {
	p, warnings, err := s.parse(data)
	for _, warning := range warnings {
		log.Warn("Policy: " + warning)
	}
	if err != nil {
		return nil, err
	}
	if err := s.checkPrometheus(p); err != nil {
		return nil, err
	}
	var rules []string
	for _, profile := range p.Profiles {
		if profile.Evictor.ReservationFirst {
			log.Info("ReservationFirst means nodeFit, with room reserved in Reflex's own view; no Reservation object is made", zap.String("profile", profile.Name))
		}
		for _, enabled := range profile.Rules {
			rules = append(rules, profile.Name+"/"+enabled.Name)
		}
	}
	log.Info("Loaded "+s.name(), zap.Strings("rules", rules))
	return p, nil
}

// limitWindow is the span over which the policy's limits count.
func limitWindow(o *Options, p *policy.Policy, log *zap.Logger) time.Duration {
	interval := o.Interval
	if p.Process != nil {
		interval = cmp.Or(interval, p.Process.Interval.Duration)
	}
	if o.Once {
		return max(interval, o.Timeout+time.Minute) // at least the whole pass
	}
	if interval == 0 && p.Limits.Any() {
		log.Info("The policy's limits count in a sliding window, which --descheduling-interval sets", zap.Duration("window", defaultWindow))
	}
	return cmp.Or(interval, defaultWindow)
}

// resolvePriorityClasses turns each priorityThreshold.name into its value.
func resolvePriorityClasses(p *policy.Policy, valueOf func(class string) (int32, error)) error {
	for i := range p.Profiles {
		evictor := &p.Profiles[i].Evictor
		if evictor.PriorityClass == "" {
			continue
		}
		value, err := valueOf(evictor.PriorityClass)
		if err == nil && value > policy.SystemCriticalPriority {
			err = errors.New("its value must be at most 2000000000")
		}
		if err != nil {
			return fmt.Errorf("profiles[%d]: DefaultEvictor's priorityThreshold.name %q: %w", i, evictor.PriorityClass, err)
		}
		evictor.PriorityThreshold = value
	}
	return nil
}

func (c *clients) priorities(ctx context.Context) func(class string) (int32, error) {
	return func(name string) (int32, error) {
		class, err := c.kube.SchedulingV1().PriorityClasses().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return 0, err
		}
		return class.Value, nil
	}
}
