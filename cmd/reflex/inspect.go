package main

import (
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reflex-descheduler/reflex/internal/app"
	"github.com/reflex-descheduler/reflex/internal/terminal"
)

// inspectFlags are those of the commands that change nothing. As in kubectl, these use the
// current context.
type inspectFlags struct {
	app.Inspection
	loading   *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	output    choice
}

func (f *inspectFlags) register(cmd *cobra.Command, namespaceUsage string, formats ...string) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.PolicyFile, "policy-config-file", "", "The policy (default: the default preset)")
	flags.StringVar(&f.PolicyFile, "config", "", "The same as --policy-config-file")
	registerSource(flags, &f.PolicySource)
	registerSchedulers(flags, &f.SchedulerFiles)
	flags.StringVar(&f.Home, "reflex-namespace", "reflex-system", "The namespace that Reflex runs in")
	flags.StringVar(&f.StateName, "state-configmap", "reflex-state", "The ConfigMap there that has its state")
	flags.StringVar(&f.LeaseName, "leader-elect-resource-name", "reflex", "Its Lease there")
	f.output.options = formats
	f.output.register(cmd, "")

	f.loading = clientcmd.NewDefaultClientConfigLoadingRules()
	f.loading.MigrationRules = nil
	flags.StringVar(&f.loading.ExplicitPath, "kubeconfig", "", "The kubeconfig (default: $KUBECONFIG, else ~/.kube/config)")
	flags.StringVar(&f.overrides.CurrentContext, "context", "", "The context of the kubeconfig to use")
	flags.StringVarP(&f.overrides.Context.Namespace, "namespace", "n", "", namespaceUsage)
	flags.StringVar(&f.overrides.AuthInfo.Impersonate, "as", "", "The user or service account to impersonate")
	flags.StringArrayVar(&f.overrides.AuthInfo.ImpersonateGroups, "as-group", nil, "A group to impersonate; may be repeated")
	flags.StringVar(&f.overrides.Timeout, "request-timeout", "", "How long to wait for each request, such as 30s")
	completePresets(cmd)
	_ = cmd.RegisterFlagCompletionFunc("context", f.completeContexts) // it fails only for a flag that is missing
	_ = cmd.RegisterFlagCompletionFunc("namespace", f.completeNames("namespaces"))
}

// registerWorld adds the flags that say which cluster is played.
func (f *inspectFlags) registerWorld(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.Dumps, "filename", "f", nil, "kubectl's YAML or JSON, in place of a cluster: a file, a folder, or - for standard input; may be repeated")
	flags.StringArrayVar(&f.WhatIf.Taints, "taint", nil, "What if a node had this taint: NODE=key=value:Effect, or NODE=key- for without")
	flags.StringArrayVar(&f.WhatIf.Labels, "label", nil, "What if a node had this label: NODE=key=value, or NODE=key- for without")
	flags.StringSliceVar(&f.WhatIf.RemoveNodes, "remove-node", nil, "What if this node were gone")
	flags.StringSliceVar(&f.WhatIf.AddNodesLike, "add-node-like", nil, "What if there were another node like this one, named NODE-new-1")
	for _, name := range []string{"remove-node", "add-node-like"} {
		_ = cmd.RegisterFlagCompletionFunc(name, f.completeNames("nodes"))
	}
}

func (f *inspectFlags) kube() clientcmd.ClientConfig {
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.loading, &f.overrides)
}

// start completes the Inspection, and returns what to tell of a plan's progress.
func (f *inspectFlags) start(cmd *cobra.Command) (planned func(moves int)) {
	problems := terminal.NewPrinter(cmd.ErrOrStderr())
	f.Version, f.Kube, f.Stdin, f.Progress = currentVersion(), f.kube(), cmd.InOrStdin(), terminal.NewProgress(cmd.ErrOrStderr())
	f.Warn = func(warning string) {
		f.Progress.Clear()
		problems.Line(terminal.Yellow, "Warning: %s", warning)
	}
	return func(moves int) { f.Progress.Count("Planned %d moves so far", moves) }
}

// namespace is the flag's, or the context's. A dump has no context.
func (f *inspectFlags) namespace() string {
	if given := f.overrides.Context.Namespace; given != "" {
		return given
	}
	if len(f.Dumps) == 0 {
		if namespace, _, err := f.kube().Namespace(); err == nil {
			return namespace
		}
	}
	return "default"
}
