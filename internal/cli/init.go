package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/api/v1alpha1"
	"github.com/unstale/unstale/controllers"
	"github.com/unstale/unstale/internal/inspect/initpolicy"
	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy/credentials"
	"github.com/unstale/unstale/internal/policy/policyfile"
	"github.com/unstale/unstale/internal/problem"
)

const maxSample = 1_000_000

type initOptions struct {
	policyFlags
	output  format
	servers initpolicy.Servers
	sample  int
	write   string
}

func newInitCommand() *cobra.Command {
	var o initOptions
	command := &cobra.Command{
		Use:   "init (--mysql ADDRESS --database NAME [--redis ADDRESS] | -f FILE | POLICY)",
		Short: "Write a first policy, by matching cached keys with rows",
		Long: `Match a sample of the keys in Redis with rows in MySQL, and write a commented policy. Neither server is changed.

Passwords come from MYSQL_PWD and REDISCLI_AUTH, and are written into the policy file as Secrets. For TLS or Sentinel,
or to look for keys that a policy lacks, take the servers from a policy instead: with -f FILE, or by its name.

The policy goes to standard output, or to --write FILE. The exit code is 2 if keys were sampled and none was explained.`,
		Example: `  MYSQL_PWD=... unstale init --mysql 127.0.0.1:3306 --user unstale --database shop --redis 127.0.0.1:6379 --write shop.yaml
  unstale init -f shop.yaml -o json
  unstale init shop -n shop --sample 100000`,
		RunE: o.run,
	}
	flags := command.Flags()
	o.register(command, flags)
	o.output.register(command, flags)
	flags.StringVar(&o.servers.MySQL, "mysql", "", "host:port of MySQL")
	flags.StringVar(&o.servers.Database, "database", "", "MySQL database")
	flags.StringVar(&o.servers.MySQLAccount.Username, "user", "unstale", "MySQL user, with SELECT, REPLICATION SLAVE and REPLICATION CLIENT")
	flags.StringVar(&o.servers.Redis, "redis", "", "host:port of Redis; without it, rules are guessed from primary keys")
	flags.Int32Var(&o.servers.RedisDatabase, "redis-database", 0, "Redis database number")
	flags.StringVar(&o.servers.RedisAccount.Username, "redis-user", "", "Redis ACL user")
	flags.BoolVar(&o.servers.RedisCluster, "redis-cluster", false, "--redis is a node of a Redis Cluster")
	flags.IntVar(&o.sample, "sample", 10_000, "most keys to read from Redis")
	flags.StringVar(&o.write, "write", "", "new file for the policy, readable only by you")
	command.MarkFlagsRequiredTogether("mysql", "database")
	return command
}

func (o *initOptions) run(command *cobra.Command, args []string) error {
	if err := o.checkFlags(args); err != nil {
		return err
	}
	base, store, objects, err := o.base(command.Context())
	if err != nil {
		return err
	}
	proposed, err := o.propose(command.Context(), &base.Spec, store)
	if err != nil {
		return o.withFlagHint(err)
	}
	file, err := proposed.File(base, objects)
	if err != nil {
		return err
	}

	summary := command.OutOrStdout()
	if o.write != "" {
		err = writeNew(o.write, file)
	} else if o.output == formatText {
		_, err = io.WriteString(summary, file)
		summary = command.ErrOrStderr()
	}
	if err != nil {
		return err
	}
	err = o.output.print(summary, proposed, func(out io.Writer) { o.describe(out, proposed) })
	return cmp.Or(err, verdict(proposed.Sampled == 0 || !proposed.Guessed))
}

func (o *initOptions) checkFlags(args []string) error {
	s := &o.servers
	fromPolicy := o.file != "" || len(args) > 0
	switch {
	case o.sample < 0 || o.sample > maxSample:
		return fmt.Errorf("--sample is %d; it must be from 0 to %d", o.sample, maxSample)
	case fromPolicy && s.MySQL+s.Redis != "":
		return errors.New("-f FILE and a policy's name say where to read the servers from, so they do not go with --mysql or --redis; name the new file with --write")
	case fromPolicy:
		return o.takeOnlyName(args)
	case s.MySQL == "":
		return errors.New("name the servers: with --mysql, --database and --redis, or take them from a policy with -f FILE or by its name")
	case strings.ContainsAny(s.MySQL+s.Redis, "/@,"):
		return errors.New("--mysql and --redis each take one host:port, not a URL; see --help for the account and the database")
	case s.Redis == "":
		o.sample = 0
	}
	return nil
}

func (o *initOptions) propose(ctx context.Context, spec *v1alpha1.PolicySpec, store credentials.Store) (*initpolicy.Proposal, error) {
	from, err := openMySQL(ctx, spec, store)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	return initpolicy.Propose(ctx, from, spec, store, o.sample)
}

// base gives the servers to read, and the Secrets and ConfigMaps to write. Those of a cluster stay there.
func (o *initOptions) base(ctx context.Context) (base *v1alpha1.CacheConsistencyPolicy, store credentials.Store, objects credentials.Memory, err error) {
	if o.servers.MySQL != "" {
		o.servers.MySQLAccount.Password, o.servers.RedisAccount.Password = os.Getenv("MYSQL_PWD"), os.Getenv("REDISCLI_AUTH")
		base, objects = o.servers.Base()
		return base, objects, objects, nil
	}
	p, err := o.load(ctx)
	if err != nil {
		return nil, nil, objects, err
	}
	if o.file != "" {
		secrets, configMaps := controllers.ReferencesIn(v1alpha1.PolicySpec{Source: p.Spec.Source, Target: p.Spec.Target})
		objects = policyfile.InFile(p, secrets, configMaps)
	}
	return p.CacheConsistencyPolicy, p, objects, nil
}

// withFlagHint completes a message that speaks of a policy, for a person who has none yet.
func (o *initOptions) withFlagHint(err error) error {
	hint := map[string]string{
		v1alpha1.ReasonSourceAuthFailed:    "init takes the account from --user and MYSQL_PWD",
		v1alpha1.ReasonTargetAuthFailed:    "init takes the account from --redis-user and REDISCLI_AUTH",
		v1alpha1.ReasonTargetMisconfigured: "init takes these settings from --redis-cluster and --redis-database",
	}[problem.From(err, "").Reason]
	if o.servers.MySQL == "" || hint == "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, hint)
}

func writeNew(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w; give --write the path of a new file", err)
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func (o *initOptions) describe(out io.Writer, p *initpolicy.Proposal) {
	if p.Guessed {
		fmt.Fprintf(out, "None of %s was matched with a row, so the rules are guesses: edit their keys.\n", counted(p.Sampled, "sampled key"))
	} else {
		fmt.Fprintf(out, "The rules explain %d of %s.\n\nRULE\tKEY\tEXPLAINS\tWITHOUT A ROW\n", p.Explained, counted(p.Sampled, "sampled key"))
		for _, rule := range p.Rules {
			for _, key := range rule.Keys {
				fmt.Fprintf(out, "%s\t%s\t%d\t%d\n", rule.Name, terminal.Value(key.Template), key.Explains, key.WithoutRow)
			}
		}
	}
	for _, rule := range p.Rules {
		for _, key := range rule.Keys {
			if len(key.Unplaced) > 0 {
				fmt.Fprintf(out, "\nRule %s may be incomplete: no column was found for %s in %s. If another table holds that, give the rule its query.\n",
					rule.Name, strings.Join(key.Unplaced, ", "), terminal.Value(key.Template))
			}
		}
	}
	if len(p.Unexplained) > 0 {
		fmt.Fprintln(out, "\nUNEXPLAINED\tKEYS\t")
	}
	for _, group := range p.Unexplained {
		fmt.Fprintf(out, "%s\t%d\t", group.Form, group.Keys)
		if group.Why != "" {
			fmt.Fprint(out, "undecided; the policy's comments name the choices")
		}
		fmt.Fprintln(out)
	}
	if o.servers.MySQL != "" && o.servers.Redis == "" {
		fmt.Fprintln(out, "Put the address of Redis into target.redis.addresses, or run this again with --redis.")
	}
	if o.write != "" {
		fmt.Fprintf(out, "\nWrote %s. Next: unstale check -f %[1]s\n", o.write)
	}
}
