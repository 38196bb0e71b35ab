package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/reflex-descheduler/reflex/internal/strictyaml"
)

const helmKey = "deschedulerPolicy"

// document is a policy, wherever in a file it was.
type document struct {
	Node *yaml.Node
	typeMeta
	// helm says that it is part of a chart's values.
	helm bool
}

func text(mapping *yaml.Node, key string) string {
	if value := strictyaml.Field(mapping, key); value != nil {
		return value.Value
	}
	return ""
}

// findPolicy returns the one policy in a file: bare, or anywhere inside manifests or
// Helm values.
func findPolicy(data []byte) (document, error) {
	roots, err := strictyaml.ParseAll(data)
	if err != nil {
		return document{}, err
	}
	var s search
	for _, root := range roots {
		s.walk(root, 0)
	}
	switch kind := text(roots[0], "kind"); {
	case s.err != nil:
		return document{}, s.err
	case len(s.found) == 1:
		return s.found[0], nil
	case len(s.found) > 1:
		return document{}, fmt.Errorf("line %d: a second policy, after the one at line %d; keep one to a file", s.found[1].Node.Line, s.found[0].Node.Line)
	case len(roots) > 1 || kind == "ConfigMap" || kind == "HelmRelease":
		return document{}, errors.New("it holds no policy: no " + policyKind + ", " + configurationKind + " or " + helmKey + " of Helm values")
	}
	// It is meant for a policy, and is told what it lacks.
	return document{Node: roots[0], typeMeta: typeMeta{text(roots[0], "apiVersion"), text(roots[0], "kind")}}, nil
}

type search struct {
	found []document
	err   error
}

func (s *search) add(d document) {
	if !slices.ContainsFunc(s.found, func(other document) bool { return other.Node == d.Node }) { // an alias
		s.found = append(s.found, d)
	}
}

// walk's depth counts the strings that a node is embedded in.
func (s *search) walk(node *yaml.Node, depth int) {
	const deepest = 3
	switch node.Kind {
	case yaml.SequenceNode:
		for _, item := range node.Content {
			s.walk(item, depth)
		}
	case yaml.ScalarNode:
		if depth < deepest && strings.Contains(node.Value, ":") && (strings.Contains(node.Value, "descheduler/v1alpha") || strings.Contains(node.Value, helmKey+":")) {
			inner, err := embedded(*node, "the embedded file")
			if s.err == nil && (strings.Contains(node.Value, "apiVersion") || strings.Contains(node.Value, helmKey+":")) {
				s.err = err
			}
			for _, root := range inner {
				s.walk(root, depth+1)
			}
		}
	case yaml.MappingNode:
		meta := typeMeta{text(node, "apiVersion"), text(node, "kind")}
		if strings.HasPrefix(meta.APIVersion, "descheduler/") || meta.Kind == policyKind || meta.Kind == configurationKind {
			s.add(document{Node: node, typeMeta: meta})
			return
		}
		for _, pair := range strictyaml.Pairs(node) {
			switch key := pair.Key.Value; {
			case key == helmKey && pair.Value.Kind == yaml.MappingNode:
				s.add(helmDocument(pair.Value, text(node, helmKey+"APIVersion")))
			case key != "metadata": // last-applied-configuration holds an older copy
				s.walk(pair.Value, depth)
			}
		}
	}
}

func helmDocument(node *yaml.Node, apiVersion string) document {
	if apiVersion == "" {
		if apiVersion = v1alpha2; strictyaml.Field(node, "strategies") != nil && strictyaml.Field(node, "profiles") == nil {
			apiVersion = v1alpha1
		}
	}
	return document{Node: node, typeMeta: typeMeta{APIVersion: apiVersion}, helm: true}
}
