package cluster

import (
	"iter"
	"slices"
	"sort"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/reflex-descheduler/reflex/internal/cow"
)

// EquivalenceClass is the bound pods that share a ReplicaMeta and a Template. Stand-ins are included, and
// finished pods are not. A selector is matched once for all of them. The class lacks its pods' identity
// labels, unless SplitFor has made it.
type EquivalenceClass struct {
	*SharedMeta
	*Template
	// Pods are in the order of their nodes' names.
	Pods []*Pod

	stamp cow.Stamp
}

// ByNode yields the name of each node that has some of the Pods, with those pods.
func (c *EquivalenceClass) ByNode() iter.Seq2[string, []*Pod] {
	return func(yield func(string, []*Pod) bool) {
		for rest := c.Pods; len(rest) > 0; {
			count := countOnFirstNode(rest)
			if !yield(rest[0].Node, rest[:count]) {
				return
			}
			rest = rest[count:]
		}
	}
}

// countOnFirstNode doubles its steps, so that it reads few of the pods of a node that has many.
func countOnFirstNode(pods []*Pod) int {
	node := pods[0].Node
	beyond := 1
	for beyond < len(pods) && pods[beyond].Node == node {
		beyond *= 2
	}
	known := beyond/2 + 1
	unknown := pods[known:min(beyond, len(pods))]
	return known + sort.Search(len(unknown), func(i int) bool { return unknown[i].Node != node })
}

// insertByNode returns a change for editClass that adds a pod after the others of its node.
func insertByNode(pod *Pod) func([]*Pod) []*Pod {
	return func(pods []*Pod) []*Pod {
		position := sort.Search(len(pods), func(i int) bool { return pods[i].Node > pod.Node })
		return slices.Insert(pods, position, pod)
	}
}

// HeldTerm is a pod affinity term, and the pods that have it.
type HeldTerm struct {
	*Term
	Holders *EquivalenceClass
}

type classKey struct {
	*ReplicaMeta
	*Template
}

func classKeyOf(pod *Pod) classKey { return classKey{pod.ReplicaMeta, pod.Template} }

type termKey struct {
	term    *Term
	holders classKey
}

type namespacedLabel struct {
	namespace string
	label
}

// classTable holds the equivalence classes. It answers the two questions of pod affinity without a scan
// of all pods: which pods a selector selects, and which pods have a term that selects a given pod.
type classTable struct {
	classes cow.Map[classKey, *EquivalenceClass]
	// byLabel indexes the classes by label, but only for the indexedKeys. Those are the label keys that
	// some pod's affinity terms or spread constraints select on.
	byLabel     cow.MultiMap[label, classKey]
	indexedKeys cow.Slice[string]
	// terms indexes each affinity term by the first label that its selector requires. A term that
	// requires no label is stored under the zero label.
	terms cow.MultiMap[label, termKey]
	// spreading indexes the classes with spread constraints likewise, within each namespace.
	spreading cow.MultiMap[namespacedLabel, classKey]
}

// EquivalenceClasses returns every class, in no order.
func (t *classTable) EquivalenceClasses() iter.Seq[*EquivalenceClass] {
	return func(yield func(*EquivalenceClass) bool) {
		for _, class := range t.classes.All() {
			if !yield(class) {
				return
			}
		}
	}
}

// Candidates returns a superset of the classes that the selector selects, from all namespaces and in no
// particular order. The caller still has to match each of them. They are split as SplitFor does.
func (t *classTable) Candidates(selector labels.Selector) iter.Seq[*EquivalenceClass] {
	return SplitFor(selector, t.indexedFor(selector))
}

func (t *classTable) indexedFor(selector labels.Selector) iter.Seq[*EquivalenceClass] {
	var fewest []classKey
	narrowed := false
	for _, required := range requiredLabelsOf(selector) {
		if !slices.Contains(t.indexedKeys.Items(), required.key) {
			continue
		}
		candidates := t.byLabel.Get(label{required.key, required.values[0]})
		for _, value := range required.values[1:] {
			candidates = slices.Concat(candidates, t.byLabel.Get(label{required.key, value}))
		}
		if !narrowed || len(candidates) < len(fewest) {
			fewest = candidates
		}
		narrowed = true
	}
	if !narrowed {
		return t.EquivalenceClasses()
	}
	return func(yield func(*EquivalenceClass) bool) {
		for _, key := range fewest {
			if !yield(t.classes.Get(key)) {
				return
			}
		}
	}
}

// SpreadOver returns the classes that have a spread constraint which may count a pod. They come in no
// particular order, and one with several constraints may come more than once.
func (t *classTable) SpreadOver(target *SharedMeta) iter.Seq[*EquivalenceClass] {
	selects := func(selector labels.Selector) bool { return selector.Matches(target.Labels) }
	return func(yield func(*EquivalenceClass) bool) {
		yieldUnder := func(under label) (more bool) {
			for _, key := range t.spreading.Get(namespacedLabel{target.Namespace, under}) {
				if slices.ContainsFunc(key.spreadSelectors, selects) && !yield(t.classes.Get(key)) {
					return false
				}
			}
			return true
		}
		for key, value := range target.Labels.All() {
			if !yieldUnder(label{key, value}) {
				return
			}
		}
		yieldUnder(label{})
	}
}

// editClass applies a change to the pods of a pod's class. It reports whether the class is now empty.
func (t *classTable) editClass(w *cow.Writer, pod *Pod, change func([]*Pod) []*Pod) (emptied bool) {
	key := classKeyOf(pod)
	class := t.classes.Get(key)
	if class == nil || !w.Owns(class.stamp) {
		own := &EquivalenceClass{SharedMeta: pod.withoutIdentity, Template: pod.Template, stamp: w.Stamp()}
		if class == nil {
			t.editIndexes(w, key, cow.Append, cow.Append)
		} else {
			own.Pods = slices.Clone(class.Pods)
		}
		class = own
		t.classes.Set(w, key, class)
	}
	class.Pods = change(class.Pods)
	if len(class.Pods) > 0 {
		return false
	}
	t.classes.Delete(w, key)
	t.editIndexes(w, key, cow.Remove, cow.Remove)
	return true
}

// editIndexes adds a class to the indexes if it is given cow.Append, and removes it if it is given cow.Remove.
func (t *classTable) editIndexes(
	w *cow.Writer,
	class classKey,
	changeClasses func(classKey) func([]classKey) []classKey,
	changeTerms func(termKey) func([]termKey) []termKey,
) {
	for _, under := range indexLabelsOf(class.spreadSelectors...) {
		t.spreading.Edit(w, namespacedLabel{class.Namespace, under}, changeClasses(class))
	}
	for _, key := range t.indexedKeys.Items() {
		if value, labelled := class.withoutIdentity.Labels.Lookup(key); labelled {
			t.byLabel.Edit(w, label{key, value}, changeClasses(class))
		}
	}
	for i := range class.Terms {
		term := &class.Terms[i]
		for _, under := range indexLabelsOf(term.Selector) {
			t.terms.Edit(w, under, changeTerms(termKey{term: term, holders: class}))
		}
	}
}

// indexLabelsOf returns labels of which a pod has to have one to match any of the selectors. The zero label
// stands for a selector that requires none.
func indexLabelsOf(selectors ...labels.Selector) []label {
	var all []label
	add := func(under label) {
		if !slices.Contains(all, under) {
			all = append(all, under)
		}
	}
	for _, selector := range selectors {
		requiredLabels := requiredLabelsOf(selector)
		if len(requiredLabels) == 0 {
			add(label{})
			continue
		}
		for _, value := range requiredLabels[0].values {
			add(label{requiredLabels[0].key, value})
		}
	}
	return all
}

// maxIndexedKeys bounds the index if pods select on ever new labels. Any further selector is
// matched against every class.
const maxIndexedKeys = 256

// indexSelectorsOf makes sure that Candidates is quick for the selectors of a template.
func (t *classTable) indexSelectorsOf(w *cow.Writer, template *Template) {
	for _, key := range template.selectorKeys {
		indexed := t.indexedKeys.Items()
		if slices.Contains(indexed, key) || len(indexed) == maxIndexedKeys {
			continue
		}
		t.indexedKeys.Edit(w, cow.Append(key))
		for class := range t.classes.All() {
			if value, labelled := class.withoutIdentity.Labels.Lookup(key); labelled {
				t.byLabel.Edit(w, label{key, value}, cow.Append(class))
			}
		}
	}
}

func selectorKeysOf(template *Template) []string {
	selectors := slices.Clone(template.spreadSelectors)
	for i := range template.Terms {
		selectors = append(selectors, template.Terms[i].Selector)
	}
	var keys []string
	for _, selector := range selectors {
		for _, required := range requiredLabelsOf(selector) {
			// A class has no identity labels to be indexed by.
			if !isIdentityKey(required.key) {
				keys = append(keys, required.key)
			}
		}
	}
	return keys
}

// requiredLabel is a label that a pod must have, with one of the values, to match a selector.
type requiredLabel struct {
	key    string
	values []string
}

func requiredLabelsOf(selector labels.Selector) []requiredLabel {
	var requiredLabels []requiredLabel
	requirements, _ := selector.Requirements()
	for _, r := range requirements {
		if r.Operator() == selection.Equals || r.Operator() == selection.In {
			values := r.ValuesUnsorted()
			slices.Sort(values)
			requiredLabels = append(requiredLabels, requiredLabel{key: r.Key(), values: slices.Compact(values)})
		}
	}
	return requiredLabels
}
