package importer

import (
	"fmt"
	"strings"

	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// place is a field of a document, for messages about it.
type place struct {
	c     *conversion
	doc   *manifest.Document
	field string
}

func (c *conversion) at(doc *manifest.Document, field string) place { return place{c, doc, field} }

// in returns the place of a field within this one.
func (p place) in(format string, args ...any) place {
	p.field = strings.TrimPrefix(p.field+"."+fmt.Sprintf(format, args...), ".")
	return p
}

func (p place) warn(format string, args ...any) { p.c.warn(p.doc, p.field, format, args...) }

func (p place) fail(format string, args ...any) { p.c.fail(p.doc, p.field, format, args...) }
