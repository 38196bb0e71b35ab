// Package dump reads what `kubectl get -o yaml` and `-o json` print.
package dump

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflex-descheduler/reflex/internal/cluster"
)

// Each is given every object as soon as it has been read. One of a kind that Reflex does not
// know has only its metadata.
type Each func(cluster.Kind, runtime.Object)

// ReadPath reads a file, the YAML and JSON files under a folder, or for "-" stdin.
func ReadPath(path string, stdin io.Reader, each Each) error {
	if path == "-" {
		return named("standard input", Read(stdin, each))
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return readFile(path, each)
	}
	return fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))) {
			return named(path, err)
		}
		return readFile(filepath.Join(path, name), each)
	})
}

func readFile(path string, each Each) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return named(path, Read(file, each))
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Read takes any number of objects and lists. It never holds a long list whole.
func Read(from io.Reader, each Each) error {
	// PowerShell redirects in UTF-16.
	input := bufio.NewReader(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	start, _ := input.Peek(input.Size()) // an error comes again with the next read
	d := &decoder{each: each}
	if start = bytes.TrimSpace(start); bytes.HasPrefix(start, []byte("{")) || bytes.HasPrefix(start, []byte("[")) {
		return d.json(input)
	}
	return d.yaml(input)
}
