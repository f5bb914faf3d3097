package cli

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/unstale/unstale/internal/inspect/explain"
	"github.com/unstale/unstale/internal/inspect/judge"
	"github.com/unstale/unstale/internal/policy"
)

// maxKeyBytes leaves room for a key in a worker's request.
const maxKeyBytes = 16 << 10

type keyQuestion struct {
	Key []byte `json:"key"`
}

func (q keyQuestion) answer(ctx context.Context, p *policy.Policy, tell func(reply) error) error {
	return servers{p}.withJudge(ctx, func(j *judge.Judge) error {
		report, err := explain.Key(ctx, p, j, servers{p}.queue, string(q.Key))
		if err != nil {
			return err
		}
		return tell(reply{Key: report})
	})
}

func (o *explainOptions) explainKey(command *cobra.Command, args []string) error {
	key, err := base64.StdEncoding.DecodeString(o.keyBase64)
	switch key = append(key, o.key...); {
	case err != nil:
		return fmt.Errorf("--key-base64: %w; give the key's bytes as base64 gives them, or use --key", err)
	case len(args) > 0:
		return fmt.Errorf("%q is one argument too many; with --key, give no table or row, and put quotes around a key with spaces", args[0])
	case len(key) == 0:
		return errors.New("the key is empty; give it as redis-cli --scan shows it")
	case len(key) > maxKeyBytes:
		return fmt.Errorf("the key has %d bytes, and the limit is %d; no rule gives a key that long", len(key), maxKeyBytes)
	}
	var report *explain.KeyReport
	err = o.ask(command.Context(), question{Key: &keyQuestion{key}}, o.load, func(r reply) error {
		report = cmp.Or(r.Key, report)
		return nil
	})
	if err != nil || report == nil {
		return cmp.Or(err, errUnknownQuestion)
	}
	err = o.output.print(command.OutOrStdout(), report, func(out io.Writer) { describeKey(out, report) })
	return cmp.Or(err, verdict(!report.Troubled()))
}

func describeKey(out io.Writer, r *explain.KeyReport) {
	line := func(label, format string, args ...any) {
		fmt.Fprintf(out, "  %s\t%s\n", label, fmt.Sprintf(format, args...))
	}
	fmt.Fprintln(out, r.Key)
	for _, o := range r.Origins {
		line("rule", "%s, by %s %s", o.Rule, o.Action, o.Template)
		for _, found := range o.Rows {
			line("row", "%s", found)
		}
		if o.Gone {
			line("row", "none has %s", o.Values)
		} else if len(o.Rows) == 0 && o.Values != "" {
			line("values", "%s", o.Values)
		}
		line("rule fresh", "%s: %s", yesOrNo(o.Freshness.Fresh), o.Freshness.Message)
	}
	if len(r.Origins) == 0 {
		line("rule", "none gives this key, so nothing deletes it")
	}
	if n := r.Nearest; n != nil {
		line("nearest", "%s of rule %s: %s", n.Template, n.Rule, n.Difference)
	}
	switch {
	case !r.Cached:
		line("cached", "no")
	case r.ExpiresIn != "":
		line("cached", "yes (%s), expires in %s", r.Type, r.ExpiresIn)
	default:
		line("cached", "yes (%s), never expires", r.Type)
	}
	if r.ProtectedBy != "" {
		line("protected", "yes, by %s, so unstale never deletes it", r.ProtectedBy)
	} else {
		line("protected", "no")
	}
	line("retry queue", "%s", describeQueued(r.Queue))
	if v := r.Value; v != nil {
		if v.Verdict == judge.Fresh && len(v.Uncompared) > 0 {
			line("value", "only partly compared: %s, and may be stale in the rest", v.Why)
		} else {
			line("value", "%s: %s", v.Verdict, v.Why)
		}
		if len(v.Uncompared) > 0 {
			line("not compared", "%s; what comes from another table needs a rule with a query", strings.Join(v.Uncompared, ", "))
		}
	}
	for _, note := range r.Notes {
		line("note", "%s", note)
	}
}

func yesOrNo(holds bool) string {
	if holds {
		return "yes"
	}
	return "no"
}

func describeQueued(q explain.Queued) string {
	switch {
	case q.DeadLetter != nil:
		return fmt.Sprintf("dead letter %s, after %s: %s", q.DeadLetter.ID, counted(int(q.DeadLetter.Attempts), "attempt"), q.DeadLetter.Error)
	case q.Waiting != nil:
		return "waits for another attempt: " + q.Waiting.Error
	case q.Unknown != "":
		return "unknown: " + q.Unknown
	}
	return "no entry"
}
