package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/reflex-descheduler/reflex/internal/policy"
	"github.com/reflex-descheduler/reflex/internal/rule"
	"github.com/reflex-descheduler/reflex/reactors"
)

const defaultWindow = 5 * time.Minute

func loadPolicy(o *Options, log *zap.Logger) (*policy.Policy, error) {
	name, data := "the built-in policy", policy.Builtin(o.PrometheusURL != "")
	if o.PolicyFile != "" {
		var err error
		if data, err = os.ReadFile(o.PolicyFile); err != nil {
			return nil, fmt.Errorf("reading the policy: %w", err)
		}
		name = o.PolicyFile
	}
	p, warnings, err := policy.Load(data, policy.Options{Plugins: reactors.Plugins(), Lenient: o.LenientPolicy})
	for _, warning := range warnings {
		log.Warn("Policy: " + warning)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid policy:\n%w", name, err)
	}
	p.PrometheusURL = cmp.Or(o.PrometheusURL, p.PrometheusURL)

	var rules []string
	for _, profile := range p.Profiles {
		if profile.Evictor.ReservationFirst {
			log.Info("ReservationFirst means nodeFit, with room reserved in Reflex's own view; no Reservation object is made", zap.String("profile", profile.Name))
		}
		for _, enabled := range profile.Rules {
			if _, readsLoad := enabled.Args.(rule.LoadReader); readsLoad && p.PrometheusURL == "" {
				return nil, fmt.Errorf("%s enables %s, which needs metricsProviders[].prometheus.url or --prometheus-url", name, enabled.Name)
			}
			rules = append(rules, profile.Name+"/"+enabled.Name)
		}
	}
	if len(rules) == 0 {
		log.Warn("The policy enables no rule, so no pod will move")
	}
	log.Info("Loaded "+name, zap.Strings("rules", rules))
	return p, nil
}

// limitWindow is the span over which the policy's limits count.
func limitWindow(o *Options, p *policy.Policy, log *zap.Logger) time.Duration {
	if o.Once {
		return max(o.Interval, o.Timeout+time.Minute) // at least the whole pass
	}
	if o.Interval == 0 && p.Limits.Any() {
		log.Info("The policy's limits count in a sliding window, which --descheduling-interval sets", zap.Duration("window", defaultWindow))
	}
	return cmp.Or(o.Interval, defaultWindow)
}

// resolvePriorityClasses turns each priorityThreshold.name into its value.
func resolvePriorityClasses(ctx context.Context, client kubernetes.Interface, p *policy.Policy) error {
	for i := range p.Profiles {
		evictor := &p.Profiles[i].Evictor
		if evictor.PriorityClass == "" {
			continue
		}
		class, err := client.SchedulingV1().PriorityClasses().Get(ctx, evictor.PriorityClass, metav1.GetOptions{})
		if err == nil && class.Value > policy.SystemCriticalPriority {
			err = errors.New("its value must be at most 2000000000")
		}
		if err != nil {
			return fmt.Errorf("profiles[%d]: DefaultEvictor's priorityThreshold.name %q: %w", i, evictor.PriorityClass, err)
		}
		evictor.PriorityThreshold = class.Value
	}
	return nil
}
