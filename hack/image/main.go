// Image builds the controller's image without a container engine, and writes it to a tarball or pushes it. Run it with
// `make image`.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

type options struct {
	image   string
	out     string
	push    bool
	arch    string
	ldflags string
	program string
	caRoots string
	context string
}

func main() {
	log.SetFlags(0)
	var o options
	flag.StringVar(&o.image, "image", "shoal:devel", "the image's name")
	flag.StringVar(&o.out, "o", "dist/image.tar", "the tarball to write")
	flag.BoolVar(&o.push, "push", false, "push the image, with the credentials of docker or podman, and write no tarball")
	flag.StringVar(&o.arch, "arch", runtime.GOARCH, "the nodes' architecture")
	flag.StringVar(&o.ldflags, "ldflags", "", "flags for the linker")
	flag.StringVar(&o.program, "program", "", "a static shoal for Linux, to use instead of building one")
	flag.StringVar(&o.caRoots, "ca-roots", "", "a PEM file of CA roots (default: this machine's)")
	flag.StringVar(&o.context, "context", "", "a folder in which to leave the image's files, for the Dockerfile")
	flag.Parse()
	if err := run(o); err != nil {
		log.Fatal("error: ", err)
	}
}

func run(o options) error {
	tag, err := name.NewTag(o.image)
	if err != nil {
		return fmt.Errorf("the image's name must be of the form REGISTRY/shoal:TAG: %w", err)
	}
	files, err := contents(o)
	if err != nil {
		return err
	}
	if o.context != "" {
		if err := writeContext(o.context, files); err != nil {
			return err
		}
	}
	image, err := assemble(files, o.arch)
	if err != nil {
		return err
	}
	if o.push {
		if err := remote.Write(tag, image, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %s: %w", o.image, err)
		}
		log.Println("Pushed", o.image)
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(o.out), 0o755); err != nil {
		return err
	}
	if err := tarball.WriteToFile(o.out, tag, image); err != nil {
		return err
	}
	log.Printf("Wrote %s to %s", o.image, o.out)
	return nil
}
