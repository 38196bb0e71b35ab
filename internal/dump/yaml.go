package dump

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"sigs.k8s.io/yaml"
)

// batchBytes is how much of a list is parsed at once. Parsing takes many times the size of the text.
const batchBytes = 1 << 20

// splitter cuts YAML into documents, and a long list into batches of items, by the lines
// that start in the first column.
type splitter struct {
	*decoder
	text []byte
	// line is the number of the latest line, and firstLine that of the document's first.
	line, firstLine int
	// items is where in text the items of a list begin, while it is being read.
	items      int
	hasVersion bool
}

func (d *decoder) yaml(input *bufio.Reader) error {
	s := &splitter{decoder: d, firstLine: 1}
	for {
		line, err := input.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) == 0 {
			return s.endDocument()
		}
		if err := s.add(line); err != nil {
			return err
		}
	}
}

func (s *splitter) add(line []byte) (err error) {
	s.line++
	starts := func(word string) bool {
		rest, found := bytes.CutPrefix(line, []byte(word))
		return found && (len(rest) == 0 || bytes.ContainsAny(rest[:1], " \t\r\n"))
	}
	switch {
	case starts("---"), starts("..."):
		err, line = s.endDocument(), line[3:]
	case starts("apiVersion:"):
		if s.hasVersion { // one output was appended to another
			err = s.endDocument()
		}
		s.hasVersion, s.items = true, 0
	case starts("items:"):
		s.items = len(s.text) + len(line)
	case starts("-"):
		if s.items > 0 && len(s.text)-s.items > batchBytes {
			err = s.endBatch()
		}
	case !bytes.ContainsAny(line[:1], " \t\r\n#"):
		s.items = 0
	}
	s.text = append(s.text, line...)
	return err
}

func (s *splitter) endBatch() error {
	converted, err := yaml.YAMLToJSONStrict(s.text[s.items:])
	if s.text = s.text[:s.items]; err == nil {
		err = s.listItems(json.NewDecoder(bytes.NewReader(converted)))
	}
	if err != nil {
		return fmt.Errorf("in the items before line %d: %w", s.line, err)
	}
	return nil
}

func (s *splitter) endDocument() error {
	converted, err := yaml.YAMLToJSONStrict(s.text)
	if err == nil {
		err = s.json(bytes.NewReader(converted))
	}
	if err != nil && s.firstLine > 1 {
		err = fmt.Errorf("in the document that starts at line %d: %w", s.firstLine, err)
	}
	s.text, s.firstLine, s.items, s.hasVersion = s.text[:0], s.line, 0, false
	return err
}
