package manifest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var extensions = []string{"json", "yaml", "yml"}

// Files is what a user names with -f and -R.
type Files struct {
	// Names are files, folders, or - for standard input.
	Names []string
	// Recursive reads the folders within folders too.
	Recursive bool
}

// AddFlags adds -f and -R to a command.
func (f *Files) AddFlags(cmd *cobra.Command) {
	cmd.Flags().StringSliceVarP(&f.Names, "filename", "f", nil, "File or folder of YAML or JSON manifests, or - for standard input. May be repeated")
	cmd.Flags().BoolVarP(&f.Recursive, "recursive", "R", false, "Also read the folders within a folder given with -f")
	cobra.CheckErr(cmd.MarkFlagFilename("filename", extensions...))
}

// Read returns the objects of all the files, in order, or the first error. A file named twice is read once.
func (f *Files) Read(stdin io.Reader) ([]*Document, error) {
	r := reader{left: maxBytes}
	seen := map[string]bool{}
	for _, name := range f.Names {
		paths, err := f.expand(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			if seen[filepath.Clean(path)] {
				continue
			}
			seen[filepath.Clean(path)] = true
			if path == "-" {
				err = r.read("standard input", stdin)
			} else {
				err = r.readFile(path)
			}
			if err != nil {
				return nil, err
			}
		}
	}
	return r.docs, nil
}

// expand lists the files that one -f value stands for.
func (f *Files) expand(name string) ([]string, error) {
	if name == "-" {
		return []string{name}, nil
	}
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return nil, errors.New("-f does not take a URL; download it and pipe it to -f -")
	}
	matches := []string{name}
	if _, err := os.Stat(name); err != nil {
		// Not every shell expands patterns.
		matches, _ = filepath.Glob(name)
		matches = slices.DeleteFunc(matches, isAttributeFile)
		if len(matches) == 0 {
			return nil, pathError(name, err)
		}
	}
	var paths []string
	for _, match := range matches {
		if !isFolder(match) {
			paths = append(paths, match)
			continue
		}
		found, err := f.list(match)
		if err != nil {
			return nil, err
		}
		paths = append(paths, found...)
	}
	switch {
	case len(paths) > 0:
		return paths, nil
	case f.Recursive:
		return nil, fmt.Errorf("%s: the folder has no .yaml, .yml or .json file", name)
	default:
		return nil, fmt.Errorf("%s: the folder has no .yaml, .yml or .json file; -R reads the folders within it", name)
	}
}

func (f *Files) list(folder string) ([]string, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, pathError(folder, err)
	}
	var paths []string
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		extension := strings.TrimPrefix(strings.ToLower(filepath.Ext(path)), ".")
		switch {
		case entry.IsDir() && f.Recursive:
			within, err := f.list(path)
			if err != nil {
				return nil, err
			}
			paths = append(paths, within...)
		case slices.Contains(extensions, extension) && !isFolder(path) && !isAttributeFile(path):
			paths = append(paths, path)
		}
	}
	return paths, nil
}

// isAttributeFile recognises the file that macOS puts beside each real one in an archive.
func isAttributeFile(path string) bool {
	return strings.HasPrefix(filepath.Base(path), "._")
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
