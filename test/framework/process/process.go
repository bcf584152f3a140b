package process

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

const (
	// patience is long because a loaded machine is slow; a program that exits is noticed at once.
	patience     = 3 * time.Minute
	pollInterval = 50 * time.Millisecond
	tailLines    = 15
)

// Process is a program that ends with its group at the latest.
type Process struct {
	// LogPath is the file that gets its standard output and error.
	LogPath string

	name string
	cmd  *exec.Cmd
	done chan struct{}
	err  error
}

// Run starts a program with its output appended to NAME.log in the group's folder.
func (g *Group) Run(name, program string, args ...string) (*Process, error) {
	return g.RunCommand(name, exec.Command(program, args...))
}

// RunCommand is Run for a command with its own environment, input, folder or namespaces. Output that it directs
// elsewhere is not logged.
func (g *Group) RunCommand(name string, cmd *exec.Cmd) (*Process, error) {
	p := &Process{LogPath: g.Path(name + ".log"), name: name, cmd: cmd, done: make(chan struct{})}
	log, err := os.OpenFile(p.LogPath, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	cmd.WaitDelay = time.Second // or a grandchild that holds a pipe would block Kill
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pgid = true, g.reaper.Process.Pid
	dieWithParent(cmd.SysProcAttr)

	started := make(chan error)
	go func() {
		// The parent whose death kills the child is a thread, so this one must last as long as the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
			close(p.done)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("starting %s: %w", name, err)
	}
	g.OnStop(p.Kill)
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Signal sends a signal, such as SIGTERM or SIGSTOP.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL, and waits until the process is gone.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.done
}

// Done is closed once the process has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Wait waits for the process to end, and returns what exec.Cmd.Wait does.
func (p *Process) Wait() error {
	<-p.done
	return p.err
}

// Log returns all that has been logged under this process's name.
func (p *Process) Log() string {
	log, err := os.ReadFile(p.LogPath)
	if err != nil {
		return err.Error()
	}
	return string(log)
}

// Tail returns the last lines of Log, indented under a heading.
func (p *Process) Tail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	lines = lines[max(0, len(lines)-tailLines):]
	return fmt.Sprintf("the log of %s ends:\n  %s", p.name, strings.Join(lines, "\n  "))
}

// Await tries until try succeeds. It gives up early if one of the needed processes ends, and quotes their logs.
func Await(ctx context.Context, what string, try func(context.Context) error, needed ...*Process) error {
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		attempt, cancelAttempt := context.WithTimeout(limited, 10*time.Second)
		err := try(attempt)
		cancelAttempt()
		if err == nil {
			return nil
		}
		for _, p := range needed {
			select {
			case <-p.done:
				return fmt.Errorf("%s ended (%s); %s", p.name, p.cmd.ProcessState, p.Tail())
			default:
			}
		}
		select {
		case <-time.After(pollInterval):
		case <-limited.Done():
			if ctx.Err() == context.Canceled {
				return ctx.Err()
			}
			var tails strings.Builder
			for _, p := range needed {
				tails.WriteString("\n" + p.Tail())
			}
			return fmt.Errorf("timed out waiting for %s: %w%s", what, err, tails.String())
		}
	}
}
