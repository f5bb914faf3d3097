package worker

import (
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"syscall"
)

// Announce writes a worker's address to a file, which it keeps locked. The lock ends with the process, so a file that a
// killed worker left behind never leads to whatever has its port by then.
func Announce(path string, address net.Addr) (withdraw func(), err error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|syscall.O_NOFOLLOW, 0o644)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		if err = file.Truncate(0); err == nil {
			_, err = fmt.Fprintln(file, address)
		}
	}
	if err != nil {
		_ = file.Close()
		return nil, err
	}
	return func() {
		_ = os.Remove(path)
		_ = file.Close()
	}, nil
}

// Announced returns the address of the running worker that has written the file.
func Announced(path string) (address string, running bool) {
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, 1<<10))
	return strings.TrimSpace(string(text)), err == nil && syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
