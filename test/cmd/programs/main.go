// Command programs fetches the programs of the local fleet, and prints the folder that has them all.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"shoal.dev/shoal/internal/sandbox/programs"
)

func main() {
	linter := flag.Bool("linter", false, "fetch golangci-lint instead, and print its path")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	path, err := fetch(*linter)
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
	fmt.Println(path)
}

func fetch(linter bool) (string, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if linter {
		return programs.Linter(ctx, os.Stderr)
	}
	paths, err := programs.Fleet(ctx, os.Stderr)
	if err != nil {
		return "", err
	}
	return paths.Folder(ctx)
}
