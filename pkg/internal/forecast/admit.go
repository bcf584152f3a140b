package forecast

import "shoal.dev/shoal/pkg/internal/manifest"

// AdmitOffline takes a document as it is.
func AdmitOffline(doc *manifest.Document) (*manifest.Document, error) { return doc, nil }
