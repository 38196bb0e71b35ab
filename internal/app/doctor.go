package app

import (
	"context"

	"github.com/reflex-descheduler/reflex/internal/cluster"
	"github.com/reflex-descheduler/reflex/internal/doctor"
	"github.com/reflex-descheduler/reflex/internal/engine"
	"github.com/reflex-descheduler/reflex/internal/load"
)

// Doctor checks the cluster, with the rights of the kubeconfig's user.
func (i *Inspection) Doctor(ctx context.Context) (*doctor.Report, error) {
	report := &doctor.Report{}
	i.Warn = func(warning string) { report.Add(doctor.Warning, doctor.Policy, "%s", warning) }
	if err := i.prepare(ctx); err != nil {
		return nil, err
	}
	report.Add(doctor.OK, doctor.Policy, "%s is valid", i.name())
	report.CheckVersion(i.clients.minor)
	install := doctor.Install{Namespace: i.Home, StateName: i.StateName, LeaseName: i.LeaseName}
	if err := report.CheckPermissions(ctx, i.clients.kube.AuthorizationV1().SelfSubjectAccessReviews(), i.policy, install); err != nil {
		return nil, err
	}

	i.Warn = func(string) {} // the permissions have said it
	world, err := i.read(ctx)
	report.CheckCustomOwners(world.Denied())
	if err != nil {
		report.Add(doctor.Error, doctor.Cluster, "%v", err)
	} else {
		var nodes int
		world.Engine.Update(func(state *cluster.State) { nodes = len(state.Nodes()) })
		if err := i.poll(ctx, world, func(gauge engine.Gauge, source string, poll load.Poll) {
			report.CheckPoll(gauge.Strategy, source, poll, nodes)
		}); err != nil {
			report.Add(doctor.Error, doctor.Load, "%v", err)
		}
	}
	report.CheckSchedulers(i.policy, i.profiles, world.SchedulerNames())
	return report, ctx.Err()
}
