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

// ReadFragment reads a file that holds one object without a kind, such as a spec.
func ReadFragment(path string) (*Document, error) {
	r := reader{left: maxBytes, fragments: true}
	if err := r.readFile(path); err != nil {
		return nil, err
	}
	if len(r.docs) != 1 {
		return nil, fmt.Errorf("%s: must hold one YAML document, but holds %d", path, len(r.docs))
	}
	return r.docs[0], nil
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
	// fragments is true if the objects need no kind.
	fragments bool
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
