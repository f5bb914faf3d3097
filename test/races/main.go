// Command races forces the classic races between a database and its cache on real servers, and prints a table of which
// approach ends stale.
package main

import (
	"flag"
	"fmt"
	"strings"
	"time"

	"github.com/unstale/unstale/test/testbed"
)

var (
	delay = flag.Duration("delay", time.Second, "the wait before a second delete")
	only  = flag.String("only", "", "run only the approaches whose name holds this text")
)

func main() {
	flag.Parse()
	testbed.Program(func(t testbed.T) {
		source := testbed.StartMySQL(t, testbed.AnyMySQL)
		servers := servers{source: source, replica: source.StartReplica(t), cache: testbed.StartRedis(t)}
		fmt.Printf("%s, %s, second deletes after %s\n\n", testbed.AnyMySQL, testbed.AnyRedis, *delay)
		fmt.Print("| Approach |")
		for _, race := range races {
			fmt.Printf(" %s |", race.name)
		}
		fmt.Printf("\n|%s\n", strings.Repeat("---|", 1+len(races)))
		for _, approach := range approaches {
			if !strings.Contains(approach.name, *only) {
				continue
			}
			fmt.Printf("| %s |", approach.name)
			for _, race := range races {
				fmt.Printf(" %s |", run(t, servers, approach, race))
			}
			fmt.Println()
		}
	})
}
