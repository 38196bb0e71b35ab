package cluster

import (
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
)

// Cohort is the placed pods that share an Identity and a Template, assumed ones
// included and finished ones not. A selector is matched once for all of them.
type Cohort struct {
	*Identity
	*Template
	Pods []*Pod
}

// HeldTerm is a term, and the pods that have it.
type HeldTerm struct {
	*Term
	Holders *Cohort
}

type shape struct {
	*Identity
	*Template
}

type label struct{ key, value string }

// cohorts answers the two questions of pod affinity without a scan: whom does
// this selector select, and whose terms select this pod.
type cohorts struct {
	all map[shape]*Cohort
	// byLabel has only the keys that some selector has asked about.
	byLabel map[string]map[string][]*Cohort
	// terms are filed under each label that is one of their anchors, or under the
	// zero label if they have none.
	terms map[label][]HeldTerm
	// spreading has, by namespace, the cohorts with spread constraints.
	spreading map[string][]*Cohort
}

func newCohorts() cohorts {
	return cohorts{all: map[shape]*Cohort{}, byLabel: map[string]map[string][]*Cohort{}, terms: map[label][]HeldTerm{}, spreading: map[string][]*Cohort{}}
}

func (c *cohorts) add(pod *Pod) {
	key := shape{pod.Identity, pod.Template}
	cohort := c.all[key]
	if cohort == nil {
		cohort = &Cohort{Identity: pod.Identity, Template: pod.Template}
		c.all[key] = cohort
		c.file(cohort, appendTo, appendTo)
	}
	cohort.Pods = append(cohort.Pods, pod)
}

func (c *cohorts) remove(pod *Pod) (emptied bool) {
	key := shape{pod.Identity, pod.Template}
	cohort := c.all[key]
	if cohort.Pods = without(cohort.Pods, pod); len(cohort.Pods) == 0 {
		delete(c.all, key)
		c.file(cohort, removeFrom, removeFrom)
	}
	return len(cohort.Pods) == 0
}

// file enters a cohort in the indexes, or takes it out.
func (c *cohorts) file(cohort *Cohort, byLabel func(map[string][]*Cohort, string, *Cohort), byTerm func(map[label][]HeldTerm, label, HeldTerm)) {
	if len(cohort.Spreads) > 0 {
		byLabel(c.spreading, cohort.Namespace, cohort)
	}
	for key, index := range c.byLabel {
		if value, ok := cohort.Labels[key]; ok {
			byLabel(index, value, cohort)
		}
	}
	for i := range cohort.Terms {
		held := HeldTerm{&cohort.Terms[i], cohort}
		anchors := anchorsOf(held.Selector)
		if len(anchors) == 0 {
			byTerm(c.terms, label{}, held)
			continue
		}
		for _, value := range anchors[0].values {
			byTerm(c.terms, label{anchors[0].key, value}, held)
		}
	}
}

// anchor is a label that every pod selected must have, with one of some values.
type anchor struct {
	key    string
	values []string
}

func anchorsOf(selector labels.Selector) []anchor {
	var anchors []anchor
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			values := r.ValuesUnsorted()
			slices.Sort(values)
			anchors = append(anchors, anchor{r.Key(), slices.Compact(values)})
		}
	}
	return anchors
}

func (c *cohorts) withLabel(key string) map[string][]*Cohort {
	index := c.byLabel[key]
	if index == nil {
		index = map[string][]*Cohort{}
		c.byLabel[key] = index
		for _, cohort := range c.all {
			if value, ok := cohort.Labels[key]; ok {
				appendTo(index, value, cohort)
			}
		}
	}
	return index
}

// Cohorts returns every cohort, in no order.
func (s *State) Cohorts() iter.Seq[*Cohort] { return maps.Values(s.cohorts.all) }

// Candidates returns, in no order, cohorts among which are all that the selector
// selects in any namespace.
func (s *State) Candidates(selector labels.Selector) iter.Seq[*Cohort] {
	anchors := anchorsOf(selector)
	if len(anchors) == 0 {
		return s.Cohorts()
	}
	var fewest []*Cohort
	for i, a := range anchors {
		index := s.cohorts.withLabel(a.key)
		candidates := index[a.values[0]]
		for _, value := range a.values[1:] {
			candidates = slices.Concat(candidates, index[value])
		}
		if i == 0 || len(candidates) < len(fewest) {
			fewest = candidates
		}
	}
	return slices.Values(fewest)
}

// TermsSelecting returns the terms of placed pods that select a pod.
func (s *State) TermsSelecting(target *Identity) []HeldTerm {
	var selecting []HeldTerm
	collect := func(under label) {
		for _, held := range s.cohorts.terms[under] {
			if s.Selects(held.Term, held.Holders.Identity, target) {
				selecting = append(selecting, held)
			}
		}
	}
	collect(label{})
	for key, value := range target.Labels {
		collect(label{key, value})
	}
	return selecting
}

// SpreadOver returns the cohorts that have a spread constraint which may count a pod.
func (s *State) SpreadOver(target *Identity) iter.Seq[*Cohort] {
	return func(yield func(*Cohort) bool) {
		for _, cohort := range s.cohorts.spreading[target.Namespace] {
			counts := slices.ContainsFunc(cohort.spreadSelectors, func(selector labels.Selector) bool { return selector.Matches(target.Labels) })
			if counts && !yield(cohort) {
				return
			}
		}
	}
}

func appendTo[K comparable, V any](index map[K][]V, key K, value V) {
	index[key] = append(index[key], value)
}

func removeFrom[K, V comparable](index map[K][]V, key K, value V) {
	if index[key] = without(index[key], value); len(index[key]) == 0 {
		delete(index, key)
	}
}
