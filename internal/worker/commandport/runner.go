package commandport

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/time/rate"

	"github.com/unstale/unstale/internal/wait"
)

const (
	// leastMemory must be free for a command to start, and mostMemory is all that one may take.
	leastMemory = 24 << 20
	mostMemory  = 128 << 20
	// All commands together get cpuShare of a core, after cpuBurst. Priority alone would not do under a limit on the pod's CPU.
	cpuShare = 0.1
	cpuBurst = 3 * time.Second
	niceness = 5
	// watchInterval is too short for a process to take the memory that lies between the worker's heap and the pod's limit.
	watchInterval = 10 * time.Millisecond
	// stopGrace lets a command remove what it has made in a broker.
	stopGrace = 3 * time.Second
)

var (
	errNoRoom   = errors.New("the worker's pod has no memory to spare for a command; raise resources.limits.memory in the policy")
	errTooLarge = fmt.Errorf("a worker gives a command at most %d MiB of memory", mostMemory>>20)
)

// runner runs commands within what the worker can spare.
type runner struct {
	program []string
	// podMemory is for the worker and its commands together. The operator sets GOMEMLIMIT a little below the pod's limit.
	podMemory int64
	taken     atomic.Int64
	// cpu counts milliseconds.
	cpu *rate.Limiter
}

func newRunner(program []string) *runner {
	return &runner{program: program, podMemory: debug.SetMemoryLimit(-1), cpu: rate.NewLimiter(cpuShare*1000, int(cpuBurst.Milliseconds()))}
}

// run drops what the process writes to stderr, since a panic may quote a row.
func (r *runner) run(ctx context.Context, input []byte, output io.Writer) error {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	command := exec.CommandContext(ctx, r.program[0], r.program[1:]...)
	command.Stdin = bytes.NewReader(input)
	command.Env = append(os.Environ(), "GOMAXPROCS=1", fmt.Sprint("GOMEMLIMIT=", mostMemory/2))
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(syscall.SIGTERM) }, stopGrace
	// Linux keeps a priority for each thread, and only a process group names them all.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// With Stdout, WaitDelay would cut off the end of the output for a slow reader.
	written, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return err
	}
	_ = syscall.Setpriority(syscall.PRIO_PGRP, command.Process.Pid, niceness)

	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	var watching sync.WaitGroup
	var excess error
	watching.Go(func() { excess = r.watch(running, command.Process) })
	if _, err = io.Copy(output, written); err != nil {
		abandon(err)
	}
	err = cmp.Or(command.Wait(), err)
	ended()
	watching.Wait()
	if err == nil {
		return nil
	}
	return cmp.Or(excess, context.Cause(ctx), fmt.Errorf("the command's process failed: %w", err))
}

// watch pauses a process that is ahead of its share of CPU, and kills one that takes too much memory.
func (r *runner) watch(ctx context.Context, process *os.Process) (excess error) {
	var memory int64
	var cpu time.Duration
	defer func() { r.taken.Add(-memory) }()
	for wait.Sleep(ctx, watchInterval) {
		memoryBefore, cpuBefore := memory, cpu
		memory, cpu = memoryOf(process.Pid), max(cpu, cpuOf(process.Pid))
		r.taken.Add(memory - memoryBefore)
		if memory > mostMemory {
			excess = errTooLarge
		} else if !r.hasRoom(0) {
			excess = errNoRoom
		}
		if excess != nil {
			_ = process.Kill()
			return excess
		}
		if pause := r.cpu.ReserveN(time.Now(), int(min(cpu-cpuBefore, cpuBurst).Milliseconds())).Delay(); pause > 0 {
			_ = process.Signal(syscall.SIGSTOP)
			wait.Sleep(ctx, pause)
			_ = process.Signal(syscall.SIGCONT)
		}
	}
	return nil
}

func (r *runner) hasRoom(more int64) bool {
	return memoryOf(os.Getpid())+r.taken.Load()+more <= r.podMemory
}

// memoryOf leaves out the pages of the program's file, which all its processes share. Like cpuOf, it is 0 for a process that has ended.
func memoryOf(pid int) int64 {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	pages, _ := process.Statm()
	return int64(pages.ResidentBytes() - pages.SHRBytes())
}

func cpuOf(pid int) time.Duration {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := process.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second)).Round(time.Millisecond)
}
