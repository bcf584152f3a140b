// Command nodeinit does the steps of a node's life that need a process of their own.
//
//	nodeinit boot CONFIG                   is process 1 of the node, in namespaces that its parent made
//	nodeinit run CONFIG PID PROGRAM...     runs a program in the node whose process 1 is PID
//	nodeinit remove CONFIG                 removes the node's cgroup
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"shoal.dev/shoal/test/framework/nodes/internal/machine"
)

// The cgroup namespace and the signal for a parent's death both belong to the main thread.
func init() { runtime.LockOSThread() }

func main() {
	log.SetFlags(0)
	if err := dispatch(os.Args[1:]); err != nil {
		log.Fatal("nodeinit: ", err)
	}
}

func dispatch(args []string) error {
	if len(args) < 2 {
		return errors.New("give a command and a configuration file")
	}
	config, err := machine.Read(args[1])
	if err != nil {
		return err
	}
	switch command := args[0]; {
	case command == "boot":
		return boot(config)
	case command == "run" && len(args) > 3:
		return run(config, args[2], args[3:])
	case command == "remove":
		return config.Cgroup.Remove(context.Background())
	default:
		return fmt.Errorf("cannot understand %q", args)
	}
}

func run(config machine.Config, pid string, program []string) error {
	if err := config.Cgroup.System().Add(os.Getpid()); err != nil {
		return err
	}
	nsenter, err := exec.LookPath("nsenter")
	if err != nil {
		return err
	}
	// nsenter forks to enter a PID namespace. With setpriv, killing nsenter kills the program too.
	args := []string{"nsenter", "--target", pid, "--all", "setpriv", "--pdeathsig", "KILL"}
	return syscall.Exec(nsenter, append(args, program...), os.Environ())
}
