package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var podWords, nodeWords = []string{"pod", "pods", "po"}, []string{"node", "nodes", "no"}

func newExplainCommand() *cobra.Command {
	var f inspectFlags
	cmd := &cobra.Command{
		Use:   "explain (pod | node) NAME",
		Short: "Say why a pod would move or stay",
		Long: `Explain gives each rule's verdict, what protects or blocks a pod, what would lift that, and
where the pod would land. Give it the policy that Reflex runs with.`,
		Example: `  reflex explain pod web-5d8f7c-x2x9q -n shop --policy-config-file policy.yaml

  # What would keep this node from being emptied?
  reflex explain node worker-3 --taint worker-3=retire:NoSchedule`,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
			switch {
			case len(args) == 0:
				return []string{"pod", "node"}, cobra.ShellCompDirectiveNoFileComp
			case len(args) > 1:
				return nil, cobra.ShellCompDirectiveNoFileComp
			case slices.Contains(nodeWords, args[0]):
				return f.completeNames("nodes")(cmd, args, prefix)
			}
			return f.completeNames("pods")(cmd, args, prefix)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 {
				args = strings.Split(args[0], "/")
			}
			if len(args) != 2 || !slices.Contains(slices.Concat(podWords, nodeWords), strings.ToLower(args[0])) {
				return errors.New("write `explain pod NAME` or `explain node NAME`")
			}
			return explain(cmd, &f, slices.Contains(nodeWords, strings.ToLower(args[0])), args[1])
		},
	}
	f.registerWorld(cmd)
	f.register(cmd, "The pod's namespace (default: the context's)", "text", "json", "yaml")
	return cmd
}

func explain(cmd *cobra.Command, f *inspectFlags, node bool, name string) error {
	progress := f.start(cmd)
	defer f.Progress.Clear()
	world, err := f.World(cmd.Context())
	if err != nil {
		return err
	}
	if node {
		explanation, err := world.ExplainNode(cmd.Context(), name, progress)
		if f.Progress.Clear(); err != nil {
			return err
		}
		return show(cmd.OutOrStdout(), &f.output, explanation, explanation.Print)
	}
	namespace, pod, qualified := strings.Cut(name, "/") // as a plan prints it
	if !qualified {
		namespace, pod = f.namespace(), name
	}
	explanation, err := world.ExplainPod(cmd.Context(), namespace, pod, progress)
	if f.Progress.Clear(); err != nil {
		return err
	}
	return show(cmd.OutOrStdout(), &f.output, explanation, explanation.Print)
}
