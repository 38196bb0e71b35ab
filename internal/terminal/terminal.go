// Package terminal writes text for people: tables, colours and progress.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Colour is an ANSI attribute.
type Colour string

const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
)

// Printer uses colour only on a terminal, and not under NO_COLOR. A name or message from the
// cluster cannot control the terminal through it.
type Printer struct {
	out     io.Writer
	colours bool
	err     error
}

// NewPrinter returns a printer to out.
func NewPrinter(out io.Writer) *Printer {
	return &Printer{out: out, colours: isTerminal(out) && os.Getenv("NO_COLOR") == ""}
}

func isTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// Err returns the first error in writing.
func (p *Printer) Err() error { return p.err }

// Cell is text in one colour.
type Cell struct {
	Text   string
	Colour Colour
}

// Cells makes plain ones.
func Cells(texts ...string) []Cell {
	cells := make([]Cell, len(texts))
	for i, text := range texts {
		cells[i].Text = text
	}
	return cells
}

func (p *Printer) paint(cell Cell) string {
	text := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, cell.Text)
	if !p.colours || cell.Colour == Plain {
		return text
	}
	return "\x1b[" + string(cell.Colour) + "m" + text + "\x1b[0m"
}

func (p *Printer) write(line string) {
	if p.err == nil {
		_, p.err = fmt.Fprintln(p.out, strings.TrimRight(line, " "))
	}
}

// Line prints one.
func (p *Printer) Line(colour Colour, format string, args ...any) {
	p.write(p.paint(Cell{fmt.Sprintf(format, args...), colour}))
}

// Heading starts a section.
func (p *Printer) Heading(format string, args ...any) {
	p.write("")
	p.Line(Bold, format, args...)
}

// Table aligns the rows, which text/tabwriter cannot do with colours.
func (p *Printer) Table(rows ...[]Cell) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell.Text))
		}
	}
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString("  " + p.paint(cell) + strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell.Text)))
		}
		p.write(line.String())
	}
}

// Progress says how far a long task is. A short one shows nothing.
type Progress struct {
	out      io.Writer
	inPlace  bool
	interval time.Duration
	last     time.Time
	shown    bool
}

// NewProgress rewrites one line on a terminal, and otherwise adds one now and then.
func NewProgress(out io.Writer) *Progress {
	p := &Progress{out: out, inPlace: isTerminal(out), interval: 5 * time.Second, last: time.Now()}
	if p.inPlace {
		p.interval = time.Second / 2
	}
	return p
}

const eraseLine = "\r\x1b[K"

// Count takes a format with one %d. It may be called very often.
func (p *Progress) Count(format string, n int) {
	if time.Since(p.last) < p.interval {
		return
	}
	if p.last, p.shown = time.Now(), true; p.inPlace {
		fmt.Fprintf(p.out, eraseLine+format, n)
	} else {
		fmt.Fprintf(p.out, format+"\n", n)
	}
}

// Clear makes way for other output.
func (p *Progress) Clear() {
	if p.inPlace && p.shown {
		fmt.Fprint(p.out, eraseLine)
	}
	p.shown = false
}
