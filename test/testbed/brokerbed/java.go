package brokerbed

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/unstale/unstale/test/testbed"
)

//go:embed java
var sources embed.FS

// opens are the parts of the JDK that the servers reach into.
var opens = []string{
	"java.base/java.io", "java.base/java.lang", "java.base/java.net", "java.base/java.nio", "java.base/java.util", "java.base/java.util.zip",
	"java.base/jdk.internal.misc", "java.base/jdk.internal.platform", "java.base/jdk.internal.ref", "java.base/sun.net", "java.base/sun.nio.ch",
	"java.management/sun.management",
}

// frugal suits a JVM that shares two cores with many others.
var frugal = []string{"-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xmx512m", "-XX:MaxDirectMemorySize=512m"}

// newJVM returns a process of a toolset's jars, and of our classes for it. It has started once it prints the given text again.
func newJVM(t testbed.T, toolset, started string, options ...string) *testbed.Process {
	t.Helper()
	p, starts := testbed.NewServer(t, testbed.Tool(t, toolset, "java")), 0
	p.Answers(func(context.Context) error {
		if strings.Count(p.Logs(), started) <= starts {
			return errors.New("it has not started yet")
		}
		starts = strings.Count(p.Logs(), started)
		requireLoopbackOnly(t, p)
		return nil
	})
	p.Env = []string{"CLASSPATH=" + classes(t, toolset)}
	p.Args = slices.Concat([]string{"-Duser.home=" + p.Dir, "-Djava.io.tmpdir=" + p.Dir, "-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8"}, options)
	for _, part := range opens {
		p.Args = append(p.Args, "--add-opens="+part+"=ALL-UNNAMED")
	}
	return p
}

// classes compiles what java/ has for a toolset, once, and returns the folder.
func classes(t testbed.T, toolset string) string {
	t.Helper()
	return testbed.Share(t, "classes of "+toolset, func(t testbed.T) string {
		dir := testbed.TempDir(t)
		own, err := fs.Sub(sources, "java")
		require.NoError(t, err)
		require.NoError(t, os.CopyFS(dir, own))
		dir = filepath.Join(dir, toolset)
		if files, _ := filepath.Glob(filepath.Join(dir, "*.java")); len(files) > 0 {
			// The jars' own faults, such as a missing annotation's class, are no warnings about our code.
			arguments := []string{"-Xlint:all,-path,-classfile", "-Werror", "-proc:none", "-d", dir, "-sourcepath", filepath.Dir(dir)}
			output, err := exec.Command(testbed.Tool(t, toolset, "javac"), append(arguments, files...)...).CombinedOutput()
			require.NoError(t, err, "%s", output)
		}
		return dir
	})
}

// properties are the lines of a Java properties file.
type properties map[string]string

func (p properties) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(p)) {
		fmt.Fprintf(&text, "%s=%s\n", name, strings.ReplaceAll(p[name], `\`, `\\`))
	}
	return text.String()
}

// with adds or replaces some.
func (p properties) with(more map[string]string) properties {
	maps.Copy(p, more)
	return p
}

// requireLoopbackOnly ends a server that listens anywhere else.
func requireLoopbackOnly(t testbed.T, p *testbed.Process) {
	t.Helper()
	const listening = "0A"
	sockets := map[string]bool{}
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", p.PID()))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		sockets[target] = true
	}
	table, err := os.Open("/proc/net/tcp")
	require.NoError(t, err)
	defer table.Close()
	for lines := bufio.NewScanner(table); lines.Scan(); {
		// An address is in hexadecimal, with its first byte last.
		if f := strings.Fields(lines.Text()); f[3] == listening && sockets["socket:["+f[9]+"]"] && !strings.Contains(f[1], "7F:") {
			p.Kill(t)
			t.Fatalf("a server listened on %s, which is not loopback", f[1])
		}
	}
}
