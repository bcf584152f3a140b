package importer

import (
	"fmt"
	"strings"

	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// location is a field of a document, for messages about it.
type location struct {
	c     *conversion
	doc   *manifest.Document
	field string
}

func (c *conversion) at(doc *manifest.Document, field string) location {
	return location{c, doc, field}
}

// in returns the location of a field within this one.
func (p location) in(format string, args ...any) location {
	p.field = strings.TrimPrefix(p.field+"."+fmt.Sprintf(format, args...), ".")
	return p
}

func (p location) warn(format string, args ...any) { p.c.warn(p.doc, p.field, format, args...) }

func (p location) fail(format string, args ...any) { p.c.fail(p.doc, p.field, format, args...) }
