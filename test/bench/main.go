// Command bench measures the built program from outside, on real servers, beside a baseline and the servers' own limits.
// It needs Linux, and a machine that does nothing else.
package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/unstale/unstale/test/testbed"
)

var (
	ctx = context.Background()

	runs         = flag.Int("runs", 3, "runs of which each figure is the median")
	only         = flag.String("only", "", "comma-separated parts to run: bulk, one-row, variants, latency, peers, brokers, memory, idle, start-up, takeover, edit, audit, precision, query-precision, query-path, look-back, sweep, shared")
	baselinePath = flag.String("baseline", "bin/baseline", "the built baseline")
	otherPath    = flag.String("other", "", "the absolute path of another build of unstale, such as a release, whose catching up and start-up are measured in the same run")
)

func main() {
	flag.Parse()
	testbed.Program(func(t testbed.T) {
		l := newLab(t, testbed.MySQL84)
		for _, part := range []struct {
			name string
			run  func()
		}{
			{"bulk", l.bulk}, {"one-row", l.oneRow}, {"variants", l.variants}, {"latency", l.latency}, {"peers", l.peers}, {"brokers", l.brokers},
			{"memory", l.memory}, {"idle", l.idle}, {"start-up", l.startUp}, {"takeover", l.takeover}, {"edit", l.edit}, {"audit", l.audit},
			{"precision", l.precision}, {"query-precision", l.queryPrecision}, {"query-path", l.queryPath},
			{"look-back", l.lookBack}, {"sweep", l.sweep}, {"shared", l.shared},
		} {
			if *only == "" || slices.Contains(strings.Split(*only, ","), part.name) {
				fmt.Printf("\n== %s\n", part.name)
				part.run()
			}
		}
	})
}

// medians takes turns between the measurements, so that a drift of the machine touches all alike.
func medians(measurements ...func() float64) []float64 {
	return mediansOf(func() (figures []float64) {
		for _, measure := range measurements {
			figures = append(figures, measure())
		}
		return figures
	})
}

// mediansOf gives the median of each figure of a run.
func mediansOf(run func() []float64) (result []float64) {
	values := map[int][]float64{}
	for range *runs {
		for i, figure := range run() {
			values[i] = append(values[i], figure)
		}
	}
	for i := range len(values) {
		result = append(result, quantile(values[i], 0.5))
	}
	return result
}

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)))]
}
