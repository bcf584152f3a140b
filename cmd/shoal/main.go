// Shoal keeps a workload's replicas running across a fleet of Kubernetes clusters.
package main

import (
	"os"

	"shoal.dev/shoal/pkg/cli"
)

func main() {
	os.Exit(cli.Run(os.Args, os.Stdin, os.Stdout, os.Stderr))
}
