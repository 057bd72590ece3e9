package docs_test

import (
	"bytes"
	"cmp"
	"fmt"
	"html"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/creack/pty"
)

const columns = 100

var (
	// erase is how the progress display takes back its last frame: up some lines, and clear from there down.
	erase    = regexp.MustCompile(`\x1b\[(\d+)A\x1b\[J`)
	coloured = regexp.MustCompile(`\x1b\[([\d;]+)m(.*?)\x1b\[0m`)
	colours  = map[string]string{"31": "#ff7b72", "32": "#7ee787", "33": "#e3b341"}
)

// onTerminal runs a command line, and returns the lines that it leaves on the screen, with their colour codes.
func (r *reader) onTerminal(line string) []string {
	cmd := r.command(line)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 50, Cols: columns})
	must(r.T, err)
	defer terminal.Close()
	written, _ := io.ReadAll(terminal) // Linux ends a terminal's output with an error

	screen := []string{"\x1b[1m$ " + line + "\x1b[0m"}
	for text := range strings.Lines(toPage.Replace(string(written))) {
		for _, match := range erase.FindAllStringSubmatch(text, -1) {
			up, _ := strconv.Atoi(match[1])
			screen = screen[:len(screen)-up]
		}
		screen = append(screen, strings.TrimRight(erase.ReplaceAllString(text, ""), "\r\n"))
	}
	if err := cmd.Wait(); err != nil {
		r.Fatalf("%s: %v\n%s\nfaults: %q", line, err, strings.Join(screen, "\n"), r.world.Faults())
	}
	return screen
}

// picture draws a screen as SVG.
func picture(screen []string) []byte {
	const margin, lineHeight, width = 16, 17, columns*8 + 2*16
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" xml:space="preserve">`+"\n", width, len(screen)*lineHeight+2*margin)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#161b22"/>` + "\n")
	svg.WriteString(`<g font-family="Menlo, Consolas, DejaVu Sans Mono, monospace" font-size="13" fill="#c9d1d9">` + "\n")
	for i, line := range screen {
		text := coloured.ReplaceAllStringFunc(html.EscapeString(line), func(span string) string {
			match := coloured.FindStringSubmatch(span)
			return fmt.Sprintf(`<tspan fill="%s">%s</tspan>`, cmp.Or(colours[match[1]], "#ffffff"), match[2])
		})
		fmt.Fprintf(&svg, `<text x="%d" y="%d" style="white-space:pre">%s</text>`+"\n", margin, margin+(i+1)*lineHeight-4, text)
	}
	svg.WriteString("</g>\n</svg>\n")
	return svg.Bytes()
}
