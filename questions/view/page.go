// Package view writes a trace or a benchmark as one HTML page that needs no network.
//
// A page is the files in assets, with data in gzipped, base64 blocks. Nothing that a user wrote is ever
// part of its markup: the scripts make text nodes of it, and the page's policy lets no other script run.
package view

import (
	"bufio"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
)

//go:embed assets
var assets embed.FS

// page writes one document. After an error it writes nothing more, and close returns the error.
type page struct {
	out    *bufio.Writer
	zip    *gzip.Writer
	script string
	err    error
}

// newPage starts the page whose body is the asset name.html and whose style is name.css.
func newPage(w io.Writer, name string, scripts ...string) *page {
	p := &page{out: bufio.NewWriterSize(w, 1<<16), zip: gzip.NewWriter(nil)}
	p.script = readAssets(append([]string{"common.js"}, scripts...)...)
	style := readAssets("common.css", name+".css")
	_, p.err = strings.NewReplacer(
		"{{script-hash}}", policyHash(p.script), "{{style-hash}}", policyHash(style),
		"{{style}}", style, "{{body}}", readAssets(name+".html"),
	).WriteString(p.out, readAssets("page.html"))
	return p
}

func readAssets(names ...string) string {
	var text strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // the names are constants
		}
		text.Write(data)
	}
	// A browser hashes the text with its line ends changed, and a checkout may have CRLF.
	return strings.ReplaceAll(text.String(), "\r\n", "\n")
}

func policyHash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// block adds the data that the page's scripts get with readBlock(name).
func (p *page) block(name string, fill func(io.Writer) error) {
	if p.err != nil {
		return
	}
	fmt.Fprintf(p.out, `<script type="application/gzip" id="block-%s">`, name)
	encoder := base64.NewEncoder(base64.StdEncoding, p.out)
	p.zip.Reset(encoder)
	if p.err = fill(p.zip); p.err == nil {
		p.err = errors.Join(p.zip.Close(), encoder.Close())
	}
	fmt.Fprintln(p.out, "</script>")
}

func (p *page) json(name string, value any) {
	p.block(name, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// numbers adds a slice as the bytes of a JavaScript typed array.
func (p *page) numbers(name string, slice any) {
	p.block(name, func(w io.Writer) error { return binary.Write(w, binary.LittleEndian, slice) })
}

func (p *page) close() error {
	if p.err != nil {
		return p.err
	}
	fmt.Fprintf(p.out, "<script type=\"module\">%s</script>\n</body>\n</html>\n", p.script)
	return p.out.Flush()
}
