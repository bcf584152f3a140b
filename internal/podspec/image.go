package podspec

import (
	"strings"

	"github.com/distribution/reference"
)

// Image is an image reference in its parts, as written: no default registry or tag is filled in.
type Image struct {
	Registry, Repository, Tag, Digest string
}

// ParseImage splits an image reference. It returns false for one that a container runtime would refuse.
func ParseImage(text string) (Image, bool) {
	parts := reference.ReferenceRegexp.FindStringSubmatch(text)
	if parts == nil {
		return Image{}, false
	}
	registry, repository := CutRegistry(parts[1])
	return Image{Registry: registry, Repository: repository, Tag: parts[2], Digest: parts[3]}, true
}

// CutRegistry splits an image reference after its registry, which is "" if it names none. The rule is that of
// reference.ParseNormalizedNamed. That function cannot serve an imageRegistry override: it adds library/ to some names,
// and refuses an image such as MY_REGISTRY/web, which the override makes valid.
func CutRegistry(image string) (registry, rest string) {
	first, rest, nested := strings.Cut(image, "/")
	if nested && (strings.ContainsAny(first, ".:") || first == "localhost" || first != strings.ToLower(first)) {
		return first, rest
	}
	return "", image
}

func (i Image) String() string {
	text := i.Repository
	if i.Registry != "" {
		text = i.Registry + "/" + text
	}
	if i.Tag != "" {
		text += ":" + i.Tag
	}
	if i.Digest != "" {
		text += "@" + i.Digest
	}
	return text
}
