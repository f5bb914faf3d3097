// Command sandbox opens a shell on the shop of the manual. Run it with make sandbox.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"

	"github.com/unstale/unstale/test/testbed"
	"github.com/unstale/unstale/test/testbed/sandbox"
)

// startUp ends the shell's background jobs with it, since their servers go.
const startUp = `PS1='sandbox$ '; trap 'jobs -p | xargs -r kill 2>/dev/null' EXIT`

func main() {
	flavor := flag.String("mysql", string(testbed.MySQL84), "the toolset of the database")
	kind := flag.String("redis", string(testbed.Redis8), "the toolset of the cache")
	flag.Parse()
	testbed.Program(func(t testbed.T) {
		t.Cleanup(func() { fmt.Println("The servers are stopped and their files removed.") })
		s := sandbox.Start(t, testbed.Flavor(*flavor), testbed.RedisKind(*kind))
		fmt.Printf("The shop's database is at %s, and its cache at %s.\n", s.MySQL.Address, s.Redis.Address)
		fmt.Println("This shell has unstale, mysql, redis-cli and fill-cache. Type exit to remove it all.")
		shell := exec.Command("bash", "--rcfile", s.Redis.Write(t, "bashrc", startUp))
		shell.Dir, shell.Env, shell.Stdin, shell.Stdout, shell.Stderr = s.Dir, s.Env, os.Stdin, os.Stdout, os.Stderr
		// A shell exits with the code of its last command, which is no fault of the sandbox.
		if err := shell.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
			t.Fatalf("starting bash: %v", err)
		}
	})
}
