package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/inspect/terminal"
	"github.com/unstale/unstale/internal/policy"
	"github.com/unstale/unstale/internal/retry"
)

// deadLettersOptions are the flags that list, replay and drop share.
type deadLettersOptions struct {
	askFlags
	output    format
	dir, rule string
	all       bool
}

func newDeadLettersCommand() *cobra.Command {
	var o deadLettersOptions
	command := &cobra.Command{
		Use:   "dead-letters",
		Short: "List, replay or drop the keys that could not be deleted",
		Long: "A dead letter is a key that Redis refused too often, or a published message that unstale would not act on.\n" +
			"Its key may be stale. These commands talk to the policy's retry queue: on a cluster through a worker, if one runs.",
		Example: "  unstale dead-letters list -f policy.yaml\n  unstale dead-letters replay -f policy.yaml",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	flags := command.PersistentFlags()
	o.register(command, flags)
	o.output.register(command, flags)
	command.ValidArgsFunction = nil // the name follows a subcommand
	flags.StringVar(&o.dir, "config", "", "inside a worker's pod, in place of -f: the folder in which the policy is mounted")
	flags.StringVar(&o.rule, "rule", "", "only the dead letters of this rule")

	list := o.subcommand("list", "Show dead letters, oldest first", retry.Keep,
		"  unstale dead-letters list -f policy.yaml\n  unstale dead-letters list shop -n shop --rule product -o json")
	replay := o.subcommand("replay", "Put dead letters back into the retry queue, with all their attempts", retry.Replay,
		"  unstale dead-letters replay -f policy.yaml\n  unstale dead-letters replay -f policy.yaml 5c1e0a9b7d3f2e48")
	drop := o.subcommand("drop", "Forget dead letters, leaving their keys as they are", retry.Remove,
		"  unstale dead-letters drop -f policy.yaml 5c1e0a9b7d3f2e48\n  unstale dead-letters drop -f policy.yaml --all")
	drop.Flags().BoolVar(&o.all, "all", false, "drop every dead letter")
	command.AddCommand(list, replay, drop)
	return command
}

func (o *deadLettersOptions) subcommand(name, short string, decision retry.Decision, example string) *cobra.Command {
	return &cobra.Command{
		Use: name + " (-f FILE | POLICY) [ID...]", Short: short, Example: example, ValidArgsFunction: o.completeName,
		RunE: func(command *cobra.Command, args []string) error {
			ids, err := o.takeIDs(decision, args)
			if err != nil {
				return err
			}
			letters, err := o.decide(command.Context(), decision, ids)
			if err != nil {
				return err
			}
			if err := o.output.print(command.OutOrStdout(), letters, func(out io.Writer) { describeDecision(out, decision, letters) }); err != nil {
				return err
			}
			for _, letter := range letters {
				ids = slices.DeleteFunc(ids, func(id string) bool { return id == letter.ID })
			}
			if len(ids) > 0 {
				return fmt.Errorf("found no dead letter with the ID %q; unstale dead-letters list shows those that are left", ids)
			}
			return nil
		},
	}
}

func (o *deadLettersOptions) takeIDs(decision retry.Decision, args []string) (ids []string, err error) {
	if ids = args; o.dir == "" {
		ids, err = o.takeName(args)
	}
	switch {
	case err != nil:
		return nil, err
	case o.dir != "" && o.file != "":
		return nil, errors.New("name the policy once: with -f FILE, or inside a worker's pod with --config /etc/unstale")
	case decision == retry.Remove && len(ids) == 0 && o.rule == "" && !o.all:
		return nil, errors.New("a dropped key may stay stale, so say which to drop: give IDs, --rule NAME or --all")
	}
	return ids, nil
}

func (o *deadLettersOptions) load(ctx context.Context) (*policy.Policy, error) {
	if o.dir != "" {
		return policy.LoadMounted(o.dir)
	}
	return o.askFlags.load(ctx)
}

// decide takes the decision on the chosen dead letters, and returns them.
func (o *deadLettersOptions) decide(ctx context.Context, decision retry.Decision, ids []string) ([]deadLetter, error) {
	letters := []deadLetter{}
	err := o.ask(ctx, question{DeadLetters: &deadLettersQuestion{Decision: decision, Rule: o.rule, IDs: ids}}, o.load, func(r reply) error {
		if r.Letter != nil {
			letters = append(letters, *r.Letter)
		}
		return nil
	})
	slices.SortFunc(letters, func(a, b deadLetter) int {
		return cmp.Or(a.FirstFailedAt.Compare(b.FirstFailedAt), cmp.Compare(a.ID, b.ID))
	})
	return letters, err
}

// deadLettersQuestion chooses all dead letters unless Rule or IDs narrow it.
type deadLettersQuestion struct {
	Decision retry.Decision `json:"decision"`
	Rule     string         `json:"rule,omitempty"`
	IDs      []string       `json:"ids,omitempty"`
}

// answer tells each letter as it comes, so that a worker need not hold them all. One that cannot be told is left as it is.
func (q deadLettersQuestion) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	if !slices.Contains([]retry.Decision{retry.Keep, retry.Replay, retry.Remove}, q.Decision) {
		return errUnknownQuestion
	}
	queue, err := servers{p}.queue()
	if err != nil {
		return err
	}
	defer queue.Close()

	var untold error
	_, err = retry.Decide(ctx, queue, q.Decision, func(e retry.Entry) bool {
		letter := describeDeadLetter(e)
		if untold != nil || q.Rule != "" && e.Rule != q.Rule || len(q.IDs) > 0 && !slices.Contains(q.IDs, letter.ID) {
			return false
		}
		untold = tell(reply{Letter: &letter})
		return untold == nil
	})
	return cmp.Or(err, untold)
}

// deadLetter is what the commands print. Its text is safe on a terminal; KeyBase64 has the exact bytes.
type deadLetter struct {
	ID            string    `json:"id"`
	Verb          string    `json:"verb,omitempty"`
	Key           string    `json:"key,omitempty"`
	KeyBase64     []byte    `json:"keyBase64,omitempty"`
	Arg           string    `json:"arg,omitempty"`
	Message       string    `json:"message,omitempty"`
	Rule          string    `json:"rule,omitempty"`
	Published     bool      `json:"published"`
	Attempts      int32     `json:"attempts"`
	Error         string    `json:"error"`
	FirstFailedAt time.Time `json:"firstFailedAt"`
	LastFailedAt  time.Time `json:"lastFailedAt"`
}

func describeDeadLetter(e retry.Entry) deadLetter {
	printable := terminal.Value
	return deadLetter{
		ID: e.ShortID(), Verb: printable(e.Verb), Key: printable(string(e.Key)), KeyBase64: e.Key, Arg: printable(string(e.Arg)),
		Message: printable(string(e.Unreadable)), Rule: printable(e.Rule), Published: e.Published, Attempts: e.Attempts,
		Error: printable(e.Error), FirstFailedAt: e.FirstFailedAt, LastFailedAt: e.LastFailedAt,
	}
}

func describeDecision(out io.Writer, decision retry.Decision, letters []deadLetter) {
	switch {
	case decision == retry.Replay:
		fmt.Fprintf(out, "Dead letters put back into the retry queue: %d\n", len(letters))
	case decision == retry.Remove:
		fmt.Fprintf(out, "Dead letters dropped: %d\n", len(letters))
	case len(letters) == 0:
		fmt.Fprintln(out, "No dead letters.")
	default:
		fmt.Fprintln(out, "ID\tRULE\tKEY\tATTEMPTS\tLAST FAILED\tERROR")
		for _, l := range letters {
			fmt.Fprintf(out, "%s\t%s\t%s\t%d\t%s\t%s\n",
				l.ID, cmp.Or(l.Rule, "-"), cmp.Or(l.Key, "-"), l.Attempts, l.LastFailedAt.Format(time.RFC3339), l.Error)
		}
	}
}
