package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/problem"
)

// way is the --via flag: how a command reaches a policy that is on a cluster.
type way string

const (
	viaAuto   way = "auto"
	viaWorker way = "worker"
	viaDirect way = "direct"
)

var ways = []string{string(viaAuto), string(viaWorker), string(viaDirect)}

func (w *way) register(command *cobra.Command, flags *pflag.FlagSet, direct string) {
	*w = viaAuto
	flags.Var(w, "via", "for a policy on a cluster: worker (ask its pod, through the API server), direct ("+direct+"), or auto (the first that is open)")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("via", cobra.FixedCompletions(ways, cobra.ShellCompDirectiveNoFileComp)))
}

func (w *way) String() string { return string(*w) }

func (w *way) Type() string { return "way" }

func (w *way) Set(text string) error {
	if *w = way(text); !slices.Contains(ways, text) {
		return errors.New("it must be auto, worker or direct")
	}
	return nil
}

var errWorkerNeedsName = errors.New("--via worker is for a policy on a cluster; give the policy's name, or leave out --via")

// askFlags name a policy, and the way to its servers.
type askFlags struct {
	policyFlags
	via way
	// detour is set by ask. It says why a cluster's policy was not left to its worker, for when the direct way fails too.
	detour error
}

func (f *askFlags) register(command *cobra.Command, flags *pflag.FlagSet) {
	f.policyFlags.register(command, flags)
	f.via.register(command, flags, "read its Secrets, and dial its servers")
}

func (f *askFlags) ask(ctx context.Context, q question, load loader, take func(reply) error) error {
	unasked := errors.New("--via is direct; leave that out")
	switch {
	case f.name == "" && f.via == viaWorker:
		return errWorkerNeedsName
	case f.name == "":
	case f.via == viaDirect:
		f.detour = errors.New("the servers were tried from this machine; leave out --via direct to ask the policy's worker")
	default:
		unasked = askWorker(ctx, &f.policyFlags, q, take)
		if _, found := errors.AsType[noWorker](unasked); !found || f.via == viaWorker {
			return unasked
		}
		f.detour = fmt.Errorf("the servers were tried from this machine, since %w", unasked)
	}
	p, err := load(ctx)
	if err != nil {
		return err
	}
	if shared := p.Spec.Source.Shared; f.name != "" && shared != nil && len(shared.Addresses) == 0 && q.DeadLetters == nil {
		return fmt.Errorf("only the policy's pod has the token for its SharedSource, and %w", unasked)
	}
	err = q.answer(ctx, p, take)
	if found, ok := errors.AsType[*problem.Problem](err); ok && outOfReach(found.Reason) && f.detour != nil {
		return fmt.Errorf("%w\nunstale: %w", err, f.detour)
	}
	return err
}

type loader func(context.Context) (*policy.Policy, error)

// outOfReach says that a fault may come from where the command runs, or from who runs it.
func outOfReach(reason string) bool {
	return slices.Contains([]string{
		v1alpha1.ReasonSourceUnreachable, v1alpha1.ReasonTargetUnreachable, v1alpha1.ReasonQueueUnavailable,
		v1alpha1.ReasonSecretMissing, v1alpha1.ReasonSecretInvalid,
	}, reason)
}
