package main

import (
	"archive/tar"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	. "github.com/onsi/gomega"
)

// testOptions names a small file as the program, because a build for the image shares nothing with Go's cache of the tests.
func testOptions(t *testing.T) options {
	t.Chdir("../..")
	dir := t.TempDir()
	o := options{
		image: "example.com/shoal:1", arch: "arm64",
		out: filepath.Join(dir, "out", "image.tar"), context: filepath.Join(dir, "dist", "image"),
		program: filepath.Join(dir, "program"), caRoots: filepath.Join(dir, "roots"),
	}
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	NewWithT(t).Expect(errors.Join(os.WriteFile(o.program, []byte("program"), 0o600), os.WriteFile(o.caRoots, roots, 0o600))).To(Succeed())
	return o
}

type entry struct {
	Mode    fs.FileMode
	Content string
}

func filesOf(g Gomega, image v1.Image) map[string]entry {
	flat := mutate.Extract(image)
	defer flat.Close()
	files := map[string]entry{}
	for archive := tar.NewReader(flat); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		g.Expect(err).NotTo(HaveOccurred())
		content, err := io.ReadAll(archive)
		g.Expect(err).NotTo(HaveOccurred())
		if header.Typeflag != tar.TypeDir {
			files["/"+header.Name] = entry{header.FileInfo().Mode(), string(content)}
		}
	}
}

// readDockerfile returns what a container engine would build from the Dockerfile in the given context.
func readDockerfile(t *testing.T, context string) (v1.Config, map[string]entry) {
	g := NewWithT(t)
	dockerfile, err := os.ReadFile("Dockerfile")
	g.Expect(err).NotTo(HaveOccurred())
	var config v1.Config
	files := map[string]entry{}
	for line := range strings.Lines(string(dockerfile)) {
		switch instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction {
		case "", "#":
		case "FROM":
			g.Expect(rest).To(Equal("scratch"))
		case "USER":
			config.User = rest
		case "ENTRYPOINT":
			g.Expect(json.Unmarshal([]byte(rest), &config.Entrypoint)).To(Succeed())
		case "CMD":
			g.Expect(json.Unmarshal([]byte(rest), &config.Cmd)).To(Succeed())
		case "COPY":
			words := strings.Fields(rest)
			for _, source := range words[:len(words)-1] {
				target := words[len(words)-1]
				if strings.HasSuffix(target, "/") {
					target += path.Base(source)
				}
				content, err := os.ReadFile(filepath.Join(context, source))
				g.Expect(err).NotTo(HaveOccurred())
				info, err := os.Stat(filepath.Join(context, source))
				g.Expect(err).NotTo(HaveOccurred())
				files[target] = entry{info.Mode(), string(content)}
			}
		default:
			t.Fatalf("the Dockerfile has %s, which this test does not compare", instruction)
		}
	}
	return config, files
}

func TestTarballMatchesDockerfile(t *testing.T) {
	g, o := NewWithT(t), testOptions(t)
	g.Expect(run(o)).To(Succeed())

	tag, err := name.NewTag(o.image)
	g.Expect(err).NotTo(HaveOccurred())
	image, err := tarball.ImageFromPath(o.out, &tag)
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(validate.Image(image)).To(Succeed())
	config, err := image.ConfigFile()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(config.Platform().String()).To(Equal("linux/arm64"))

	wantConfig, wantFiles := readDockerfile(t, filepath.Join(o.context, "..", ".."))
	g.Expect(config.Config).To(Equal(wantConfig))
	g.Expect(filesOf(g, image)).To(Equal(wantFiles))
	g.Expect(wantFiles).To(HaveKeyWithValue("/shoal", entry{0o755, "program"}))
	g.Expect(wantFiles).To(HaveKeyWithValue("/etc/ssl/certs/ca-certificates.crt", HaveField("Content", ContainSubstring("BEGIN CERTIFICATE"))))
}

func TestPushUsesDockerCredentials(t *testing.T) {
	g, o := NewWithT(t), testOptions(t)
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ada" || password != "secret" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	address, docker := server.Listener.Addr().String(), t.TempDir()
	t.Setenv("DOCKER_CONFIG", docker)
	login := func(password string) {
		config := fmt.Appendf(nil, `{"auths": {%q: {"username": "ada", "password": %q}}}`, address, password)
		g.Expect(os.WriteFile(filepath.Join(docker, "config.json"), config, 0o600)).To(Succeed())
	}
	o.image, o.push = address+"/shoal:1", true

	login("wrong")
	g.Expect(run(o)).To(MatchError(ContainSubstring("401")))
	login("secret")
	g.Expect(run(o)).To(Succeed())

	tag, err := name.NewTag(o.image)
	g.Expect(err).NotTo(HaveOccurred())
	image, err := remote.Image(tag, remote.WithAuth(&authn.Basic{Username: "ada", Password: "secret"}))
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(filesOf(g, image)).To(HaveKeyWithValue("/shoal", entry{0o755, "program"}))
	g.Expect(o.out).NotTo(BeAnExistingFile())
}

func TestBadInputWritesNothing(t *testing.T) {
	for want, spoil := range map[string]func(*options){
		"REGISTRY/shoal:TAG":       func(o *options) { o.image = "Not A Name" },
		"holds no PEM certificate": func(o *options) { o.caRoots = o.program },
		"building for linux/z80":   func(o *options) { o.program, o.arch = "", "z80" },
	} {
		t.Run(want, func(t *testing.T) {
			g, o := NewWithT(t), testOptions(t)
			spoil(&o)
			g.Expect(run(o)).To(MatchError(ContainSubstring(want)))
			g.Expect(o.out).NotTo(BeAnExistingFile())
		})
	}
}
