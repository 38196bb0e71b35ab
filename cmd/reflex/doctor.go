package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"github.com/reflex-descheduler/reflex/internal/doctor"
)

func newDoctorCommand() *cobra.Command {
	var f inspectFlags
	var accountName string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check a cluster before the first run",
		Long: `Doctor says which features the RBAC switches off, which kinds of owner Reflex's service account
cannot read, whether measured load can be read and for which nodes, and whether the policy works
against the scheduler. It exits with 1 on an error.`,
		Example: `  # With the rights that Reflex will have
  reflex doctor --policy-config-file policy.yaml --as system:serviceaccount:reflex-system:reflex

  reflex doctor --preset hotspots --prometheus-url http://localhost:9090 --scheduler-config scheduler.yaml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f.start(cmd)
			f.Home = cmp.Or(f.overrides.Context.Namespace, f.Home)
			account := doctor.AccountOfUser(f.overrides.AuthInfo.Impersonate)
			if accountName != "" {
				named, err := doctor.ParseAccount(accountName, f.Home)
				if err != nil {
					return err
				}
				account = &named
			}
			report, err := f.Doctor(cmd.Context(), account)
			if f.Progress.Clear(); err != nil {
				return err
			}
			if f.overrides.AuthInfo.Impersonate == "" {
				report.Add(doctor.OK, doctor.Permissions, "apart from the kinds of owner, those checked are your own; for Reflex's, add --as system:serviceaccount:%s:reflex", f.Home)
			}
			if err = show(cmd.OutOrStdout(), &f.output, report, report.Print); err == nil && report.Failed() {
				err = errors.New("some checks failed")
			}
			return err
		},
	}
	f.register(cmd, "The same as --reflex-namespace", "text", "json", "yaml")
	cmd.Flags().StringVar(&accountName, "service-account", "",
		"Reflex's service account, as NAME or NAMESPACE/NAME (default: that of its workload)")
	return cmd
}
