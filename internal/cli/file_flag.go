package cli

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// fileFlag is -f. A command that reads one file refuses a second, which it would otherwise pass over in silence.
type fileFlag struct {
	// file is the first of files.
	file    string
	files   []string
	repeats bool
}

func (f *fileFlag) register(flags *pflag.FlagSet, usage string) {
	flags.VarP(f, "filename", "f", usage)
	cobra.CheckErr(cobra.MarkFlagFilename(flags, "filename", "yaml", "yml", "json"))
}

func (f *fileFlag) String() string { return f.file }

func (f *fileFlag) Type() string { return "string" }

func (f *fileFlag) Set(path string) error {
	if !f.repeats && f.file != "" && f.file != path {
		return errors.New("this command reads one file; put the policy and its Secrets into one")
	}
	f.file, f.files = cmp.Or(f.file, path), append(f.files, path)
	return nil
}
