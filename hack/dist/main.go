// Dist builds an archive of shoal for each platform, and a file of their checksums. Run it with `make dist`.
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// modified is fixed, so that a commit always gives the same archives.
var modified = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

type file struct {
	name    string
	mode    fs.FileMode
	content []byte
	// sameAs names an earlier file with this content, for formats that have links.
	sameAs string
}

func main() {
	log.SetFlags(0)
	version := flag.String("version", "devel", "the version in the archives' names")
	ldflags := flag.String("ldflags", "", "flags for the linker")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := dist(*out, *version, *ldflags, flag.Args()); err != nil {
		log.Fatal("error: ", err)
	}
}

func dist(out, version, ldflags string, platforms []string) error {
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	var checksums []byte
	for _, platform := range platforms {
		system, arch, ok := strings.Cut(platform, "/")
		if !ok {
			return fmt.Errorf("the platform %q is not of the form linux/amd64", platform)
		}
		extension, pack := ".tar.gz", packTar
		if system == "windows" {
			extension, pack = ".zip", packZip
		}
		name := fmt.Sprintf("shoal_%s_%s_%s%s", version, system, arch, extension)
		log.Println("Building", filepath.Join(out, name))
		files, err := contents(system, arch, ldflags)
		if err != nil {
			return err
		}
		archive, err := pack(files)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(out, name), archive, 0o644); err != nil {
			return err
		}
		checksums = fmt.Appendf(checksums, "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join(out, "checksums.txt"), checksums, 0o644)
}

func contents(system, arch, ldflags string) ([]file, error) {
	dir, err := os.MkdirTemp("", "shoal-dist-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	name := "shoal"
	if system == "windows" {
		name += ".exe"
	}
	build := exec.Command("go", "build", "-trimpath", "-ldflags", "-s -w "+ldflags, "-o", filepath.Join(dir, name), "./cmd/shoal")
	build.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED=0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("building for %s/%s: %w", system, arch, err)
	}
	program, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	license, err := os.ReadFile("LICENSE")
	return []file{
		{name: name, mode: 0o755, content: program},
		{name: "kubectl-" + name, mode: 0o755, content: program, sameAs: name},
		{name: "LICENSE", mode: 0o644, content: license},
	}, err
}

func packTar(files []file) ([]byte, error) {
	var out bytes.Buffer
	compressor := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressor)
	for _, f := range files {
		header := &tar.Header{Name: f.name, Mode: int64(f.mode), ModTime: modified, Size: int64(len(f.content))}
		// A hard link still works when it is moved without the other link.
		if f.sameAs != "" {
			header.Typeflag, header.Linkname, header.Size = tar.TypeLink, f.sameAs, 0
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.content[:header.Size]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return out.Bytes(), err
}

func packZip(files []file) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, f := range files {
		header := &zip.FileHeader{Name: f.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(f.mode)
		entry, err := archive.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := entry.Write(f.content); err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
