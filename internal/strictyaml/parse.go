// Package strictyaml decodes YAML or JSON into structs with json tags. Unlike
// the usual route through JSON it reports every problem at once, each with its
// line, its path and the likely intent.
package strictyaml

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxBytes is the size of the largest file that is read.
	MaxBytes = 1 << 20
	// maxNodes stops a small file whose aliases expand to a huge one.
	maxNodes = 1 << 18
)

// ParseAll returns the documents in data that are not empty: at least one.
func ParseAll(data []byte) ([]*yaml.Node, error) {
	if len(data) > MaxBytes {
		return nil, errors.New("the file is larger than 1 MiB")
	}
	var documents []*yaml.Node
	budget := maxNodes
	for decoder := yaml.NewDecoder(bytes.NewReader(respellJSON(data))); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && len(documents) == 0:
			return nil, errors.New("the file is empty")
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, syntaxError(err, data)
		case !fits(&document, &budget):
			return nil, errors.New("the file's aliases refer to themselves, or expand too far")
		case !isNull(document.Content[0]):
			documents = append(documents, document.Content[0])
		}
	}
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// respellJSON rewrites the strings of a JSON file, on the same lines, because
// the YAML parser does not take escaped surrogate pairs.
func respellJSON(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		_ = json.Unmarshal(literal, &text) // the whole is valid
		return strconv.AppendQuote(nil, text)
	})
}

func syntaxError(err error, data []byte) error {
	if before, _, found := bytes.Cut(data, []byte("\u00a0")); found {
		return fmt.Errorf("%w; line %d has a no-break space, which YAML does not take for a space", err, 1+bytes.Count(before, []byte("\n")))
	}
	if strings.Contains(err.Error(), "cannot start any token") {
		return fmt.Errorf("%w; look for a tab in the indentation, or a Markdown fence", err)
	}
	return err
}

func fits(node *yaml.Node, budget *int) bool {
	if *budget--; *budget < 0 {
		return false
	}
	for _, child := range resolve(node).Content {
		if !fits(child, budget) {
			return false
		}
	}
	return true
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.IsZero() || node.ShortTag() == "!!null"
}
