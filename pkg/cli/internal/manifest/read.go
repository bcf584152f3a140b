package manifest

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
)

const (
	// maxBytes is the most that one command reads, over all its files and with aliases expanded.
	maxBytes = 64 << 20
	// maxDepth is how deeply objects and lists may be nested.
	maxDepth = 100
)

var (
	errTooLarge = fmt.Errorf("the input is larger than %d MiB; give it in several runs", maxBytes>>20)
	errTooDeep  = fmt.Errorf("nested more than %d levels deep", maxDepth)
)

// Parse returns the objects in data. The name stands for the file in sources and errors.
func Parse(name string, data []byte) ([]*Document, error) {
	r := reader{left: maxBytes}
	if err := r.parse(name, data); err != nil {
		return nil, err
	}
	return r.docs, nil
}

func pathError(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// reader collects the objects of one command's input.
type reader struct {
	docs []*Document
	// left is what remains of maxBytes.
	left int
}

// parsed is one document of a file, before it is known to be an object.
type parsed struct {
	value  any
	source Source
}

func (r *reader) readFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return pathError(path, err)
	}
	defer func() { _ = file.Close() }()
	return r.read(path, file)
}

func (r *reader) read(name string, from io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(from, int64(r.left)+1))
	if err != nil {
		return pathError(name, err)
	}
	return r.parse(name, data)
}

func (r *reader) parse(name string, data []byte) error {
	r.left -= len(data)
	if r.left < 0 {
		return fmt.Errorf("%s: %w", name, errTooLarge)
	}
	text, err := toText(name, data)
	if err != nil {
		return err
	}
	values, err := r.parseText(name, text)
	if err != nil {
		return err
	}
	for _, p := range values {
		if r.docs, err = appendObjects(r.docs, p.value, p.source); err != nil {
			return err
		}
	}
	return nil
}

// parseText reads JSON as such, because YAML has neither a series of bare values nor all of JSON's escapes.
func (r *reader) parseText(name string, text []byte) ([]parsed, error) {
	if !jsonStart.Match(text) {
		return r.parseYAML(name, text)
	}
	values, jsonErr := parseJSON(name, text)
	if !errors.Is(jsonErr, errJSONSyntax) {
		return values, jsonErr
	}
	values, err := r.parseYAML(name, text)
	if errors.Is(err, errYAMLSyntax) && !yamlSeparator.Match(text) {
		return nil, jsonErr
	}
	return values, err
}
