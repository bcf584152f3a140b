// Package exports_test guards the names that other modules can import, for they can never break.
package exports_test

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

const (
	moduleRoot = "../.."
	goldenFile = "testdata/exports.txt"
)

var update = flag.Bool("update", false, "rewrite "+goldenFile)

func TestExportedNamesAreThoseListed(t *testing.T) {
	exported := exportsOfModule(t)
	if *update {
		if err := os.WriteFile(goldenFile, []byte(strings.Join(exported, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(goldenFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	if gone := without(listed, exported); len(gone) > 0 {
		t.Errorf("Removed or changed:\n%s\nThat breaks importers. Put it back, and add a new name beside it.", strings.Join(gone, "\n"))
	}
	if added := without(exported, listed); len(added) > 0 {
		t.Errorf("Newly exported:\n%s\nUnexport it, or move it under internal/. To support it for good, run: go test ./test/exports -update",
			strings.Join(added, "\n"))
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// exportsOfModule returns a sorted line for each exported name.
func exportsOfModule(t *testing.T) []string {
	var lines []string
	module := os.DirFS(moduleRoot)
	err := fs.WalkDir(module, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && !public(name):
			return fs.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path.Join(moduleRoot, name), nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" {
			return err
		}
		for _, line := range exportsOfFile(file) {
			lines = append(lines, path.Dir(name)+": "+line)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return lines
}

// public is false for test/, whose tooling serves only this repository.
func public(folder string) bool {
	base := path.Base(folder)
	hidden := base != "." && strings.HasPrefix(base, ".")
	return !hidden && folder != "test" && base != "internal" && base != "testdata" && base != "vendor"
}

func exportsOfFile(file *ast.File) (lines []string) {
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			lines = append(lines, exportsOfFunc(decl)...)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					lines = append(lines, exportsOfType(spec)...)
				case *ast.ValueSpec:
					lines = append(lines, exportsOfValue(decl.Tok, spec)...)
				}
			}
		}
	}
	return lines
}

func exportsOfFunc(decl *ast.FuncDecl) []string {
	if !decl.Name.IsExported() {
		return nil
	}
	if decl.Recv == nil {
		return []string{decl.Name.Name + " " + typeText(decl.Type)}
	}
	receiver := strings.TrimPrefix(typeText(decl.Recv.List[0].Type), "*")
	if !token.IsExported(receiver) {
		return nil
	}
	return []string{receiver + "." + decl.Name.Name + " " + typeText(decl.Type)}
}

func exportsOfType(spec *ast.TypeSpec) []string {
	if !spec.Name.IsExported() {
		return nil
	}
	name := spec.Name.Name
	switch definition := spec.Type.(type) {
	case *ast.StructType:
		return append(exportsOfMembers(name, definition.Fields), name+" type struct")
	case *ast.InterfaceType:
		return append(exportsOfMembers(name, definition.Methods), name+" type interface")
	}
	return []string{name + " type " + typeText(spec.Type)}
}

func exportsOfMembers(owner string, members *ast.FieldList) (lines []string) {
	for _, member := range members.List {
		if len(member.Names) == 0 {
			lines = append(lines, owner+" embeds "+typeText(member.Type))
		}
		for _, name := range member.Names {
			if name.IsExported() {
				lines = append(lines, owner+"."+name.Name+" "+typeText(member.Type))
			}
		}
	}
	return lines
}

func exportsOfValue(keyword token.Token, spec *ast.ValueSpec) (lines []string) {
	for i, name := range spec.Names {
		if !name.IsExported() {
			continue
		}
		line := name.Name + " " + keyword.String()
		if spec.Type != nil {
			line += " " + typeText(spec.Type)
		}
		if keyword == token.CONST && i < len(spec.Values) {
			line += " = " + types.ExprString(spec.Values[i])
		}
		lines = append(lines, line)
	}
	return lines
}

// typeText leaves out the names of a function's parameters and results, which are free to change.
func typeText(expr ast.Expr) string {
	if f, ok := expr.(*ast.FuncType); ok {
		expr = &ast.FuncType{Params: unnamed(f.Params), Results: unnamed(f.Results)}
	}
	return types.ExprString(expr)
}

func unnamed(fields *ast.FieldList) *ast.FieldList {
	bare := &ast.FieldList{}
	if fields == nil {
		return bare
	}
	for _, field := range fields.List {
		for range max(1, len(field.Names)) {
			bare.List = append(bare.List, &ast.Field{Type: field.Type})
		}
	}
	return bare
}
