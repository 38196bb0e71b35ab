package main

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/reflex-descheduler/reflex/internal/policy"
)

// commandFor goes by the binary's name, under which kubectl finds a plugin and its completion.
func commandFor(args []string) *cobra.Command {
	root := newRootCommand()
	root.SetArgs(args[1:])
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "kubectl_complete-reflex":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
		asPlugin(root)
	case "kubectl-reflex":
		asPlugin(root)
	}
	return root
}

// asPlugin has the bare command print its help: no one expects `kubectl reflex` to evict.
func asPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl reflex"}
	root.RunE, root.Args, root.Long = nil, nil, ""
	root.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
	for _, cmd := range append(root.Commands(), root) {
		cmd.Example = strings.ReplaceAll(cmd.Example, "  reflex ", "  kubectl reflex ")
	}
}

func completePresets(cmd *cobra.Command) {
	_ = cmd.RegisterFlagCompletionFunc("preset", cobra.FixedCompletions(policy.Presets, cobra.ShellCompDirectiveNoFileComp))
}

func (f *inspectFlags) completeContexts(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	config, _ := f.kube().RawConfig()
	return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
}

// completeNames offers nothing where the cluster does not answer at once.
func (f *inspectFlags) completeNames(resource string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), 3*time.Second)
		defer cancel()
		names, _ := f.names(ctx, resource)
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func (f *inspectFlags) names(ctx context.Context, resource string) (names []string, err error) {
	config, err := f.kube().ClientConfig()
	if err != nil || len(f.Dumps) > 0 {
		return nil, err
	}
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	var namespace string
	if resource == "pods" {
		namespace = f.namespace()
	}
	list, err := client.Resource(v1.SchemeGroupVersion.WithResource(resource)).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		names = append(names, item.Name)
	}
	return names, nil
}
