package cli

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/internal/cli/kube"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/policy/policyfile"
)

// policyFlags name a policy: a file, or else the command's first argument on a cluster.
type policyFlags struct {
	fileFlag

	access kube.Access
	// name is set by takeName.
	name string
}

func (f *policyFlags) register(command *cobra.Command, flags *pflag.FlagSet) {
	usage := "file with the policy and its Secrets, in place of a policy's name"
	if f.repeats {
		usage = "file, folder or - for standard input, in place of a policy's name; may be repeated"
	}
	f.fileFlag.register(flags, usage)
	flags.StringVarP(&f.access.Namespace, "namespace", "n", "", "namespace of the policy (default: the file's, or the context's)")
	flags.StringVar(&f.access.Context, "context", "", "kubeconfig context to use")
	flags.StringVar(&f.access.Kubeconfig, "kubeconfig", "", "kubeconfig file (default: $KUBECONFIG, or ~/.kube/config)")
	command.ValidArgsFunction = f.completeName
}

// takeName returns the arguments that follow the policy's name.
func (f *policyFlags) takeName(args []string) (rest []string, err error) {
	switch {
	case f.file != "":
		return args, nil
	case len(args) == 0:
		return nil, errors.New("name the policy: with -f FILE, or by its name on the cluster")
	case slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(args[0])):
		return nil, fmt.Errorf("%q looks like a file; write -f before it", args[0])
	}
	f.name = args[0]
	return args[1:], nil
}

// takeOnlyName is takeName for a command that has no other arguments.
func (f *policyFlags) takeOnlyName(args []string) error {
	rest, err := f.takeName(args)
	if len(rest) > 0 {
		return fmt.Errorf("%q is one argument too many; give either -f FILE or one policy's name", rest[0])
	}
	return err
}

func (f *policyFlags) load(ctx context.Context) (*policy.Policy, error) {
	if f.file != "" {
		return f.loadFile()
	}
	namespace, err := f.access.Open()
	if err != nil {
		return nil, err
	}
	return namespace.Load(ctx, f.name)
}

// loadFile treats -n as kubectl apply does. The namespace is part of the name of the policy's state.
func (f *policyFlags) loadFile() (*policy.Policy, error) {
	p, err := policyfile.Load(f.file, "")
	if err != nil || f.access.Namespace == "" {
		return p, err
	}
	if p.Namespace != "" && p.Namespace != f.access.Namespace {
		return nil, fmt.Errorf("%s is for namespace %q, but -n says %q; leave out -n", f.file, p.Namespace, f.access.Namespace)
	}
	p.Namespace = f.access.Namespace
	return p, nil
}

func (f *policyFlags) completeName(command *cobra.Command, args []string, _ string) (names []string, _ cobra.ShellCompDirective) {
	if f.file != "" || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	if namespace, err := f.access.Open(); err == nil {
		// A shell has no place for an error.
		_ = namespace.List(command.Context(), func(p *v1alpha1.CacheConsistencyPolicy) { names = append(names, p.Name) })
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
