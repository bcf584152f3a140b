package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"testing"
)

var twins = []file{
	{name: "shoal", mode: 0o755, content: []byte("program")},
	{name: "kubectl-shoal", mode: 0o755, content: []byte("program"), sameAs: "shoal"},
}

func expectTwins(t *testing.T, unpacked fs.FS) {
	t.Helper()
	for _, want := range twins {
		content, err := fs.ReadFile(unpacked, want.name)
		if err != nil {
			t.Fatal(err)
		}
		if info, _ := fs.Stat(unpacked, want.name); !bytes.Equal(content, want.content) || info.Mode()&0o100 == 0 {
			t.Errorf("%s has mode %v and holds %q", want.name, info.Mode(), content)
		}
	}
}

func TestTarUnpacksToTwoPrograms(t *testing.T) {
	archive, err := packTar(twins)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	unpack := exec.Command("tar", "-xzf", "-", "-C", dir)
	unpack.Stdin = bytes.NewReader(archive)
	if out, err := unpack.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	expectTwins(t, os.DirFS(dir))
}

func TestZipHoldsTwoPrograms(t *testing.T) {
	archive, err := packZip(twins)
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	expectTwins(t, unpacked)
}
