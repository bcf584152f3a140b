package main

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

// systemRoots are where Debian, Fedora and macOS keep their CA roots.
var systemRoots = []string{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"}

type file struct {
	// path is relative to the image's root.
	path    string
	mode    fs.FileMode
	content []byte
}

// contents returns the image's files. The Dockerfile must copy the same ones.
func contents(o options) ([]file, error) {
	roots, err := caRoots(o.caRoots)
	if err != nil {
		return nil, err
	}
	license, err := os.ReadFile("LICENSE")
	if err != nil {
		return nil, fmt.Errorf("run this in the repository's top folder: %w", err)
	}
	program, err := program(o)
	return []file{
		{path: "etc/ssl/certs/ca-certificates.crt", mode: 0o644, content: roots},
		{path: "LICENSE", mode: 0o644, content: license},
		{path: "shoal", mode: 0o755, content: program},
	}, err
}

// caRoots reads the roots with which the controller verifies a member that has a public certificate.
func caRoots(named string) ([]byte, error) {
	if named != "" {
		return readRoots(named)
	}
	for _, candidate := range systemRoots {
		if roots, err := readRoots(candidate); err == nil {
			return roots, nil
		}
	}
	return nil, errors.New("found no CA roots; name a PEM file with CA_ROOTS=FILE")
}

func readRoots(name string) ([]byte, error) {
	roots, err := os.ReadFile(name)
	if err == nil && !x509.NewCertPool().AppendCertsFromPEM(roots) {
		return nil, fmt.Errorf("%s holds no PEM certificate", name)
	}
	return roots, err
}

func program(o options) ([]byte, error) {
	if o.program != "" {
		return os.ReadFile(o.program)
	}
	dir, err := os.MkdirTemp("", "shoal-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	out := filepath.Join(dir, "shoal")
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w "+o.ldflags, "-o", out, "./cmd/shoal")
	build.Env = append(os.Environ(), "GOOS=linux", "GOARCH="+o.arch, "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for linux/%s: %w", o.arch, err)
	}
	return os.ReadFile(out)
}

// writeContext puts the files where the Dockerfile copies them from.
func writeContext(dir string, files []file) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range files {
		name := filepath.Join(dir, path.Base(f.path))
		// The image's user does not own the files, so the umask must not narrow their modes.
		if err := errors.Join(os.WriteFile(name, f.content, f.mode), os.Chmod(name, f.mode)); err != nil {
			return err
		}
	}
	return nil
}
