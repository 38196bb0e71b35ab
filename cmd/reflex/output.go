package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/reflex-descheduler/reflex/internal/terminal"
)

// choice is the value of --output. The first option is the default.
type choice struct {
	options []string
	chosen  string
}

func (c *choice) register(cmd *cobra.Command, usage string) {
	cmd.Flags().VarP(c, "output", "o", cmp.Or(usage, c.list()))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(c.options, cobra.ShellCompDirectiveNoFileComp))
}

func (c *choice) list() string {
	last := len(c.options) - 1
	return strings.Join(c.options[:last], ", ") + " or " + c.options[last]
}

func (c *choice) String() string { return cmp.Or(c.chosen, c.options[0]) }

func (c *choice) Type() string { return "format" }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.options, value) {
		return fmt.Errorf("must be %s", c.list())
	}
	c.chosen = value
	return nil
}

// show encodes a result in the chosen format, or has it printed as text.
func show[Result any](out io.Writer, format *choice, result Result, asText func(*terminal.Printer)) error {
	switch format.String() {
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case "yaml":
		data, err := yaml.Marshal(result)
		if err == nil {
			_, err = out.Write(data)
		}
		return err
	}
	printer := terminal.NewPrinter(out)
	asText(printer)
	return printer.Err()
}
