package bench

import (
	"fmt"
	"html"
	"io"
	"math"
	"strings"
)

// WriteChart draws each side's time as a bar, on a logarithmic scale.
func (r Report) WriteChart(w io.Writer) error {
	const left, width, rowHeight, top = 200.0, 440.0, 17, 56
	low, high, height := math.Inf(1), math.Inf(-1), top
	for _, result := range r.Results {
		height += (len(result.Rows) + 1) * rowHeight
		for _, row := range result.Rows {
			low, high = min(low, math.Floor(math.Log10(row.Seconds)-0.1)), max(high, math.Ceil(math.Log10(row.Seconds)))
		}
	}
	x := func(exponent float64) float64 { return left + width*(exponent-low)/(high-low) }
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="720" height="%d" font-family="sans-serif" font-size="12" fill="#24292f">`+"\n", height)
	fmt.Fprintf(&svg, `<rect width="100%%" height="100%%" fill="#fff"/><text x="12" y="22" font-size="14" font-weight="bold">`+
		"Seconds for the whole command, Python %s (logarithmic; ~ is estimated from a sample)</text>\n", html.EscapeString(r.Python))
	for exponent := low; exponent <= high; exponent++ {
		fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#d8dee4"/><text x="%.1f" y="%d" text-anchor="middle" fill="#57606a">%g</text>`+"\n",
			x(exponent), top-6, height-rowHeight/2, x(exponent), top-12, math.Pow(10, exponent))
	}
	y := top
	for _, result := range r.Results {
		fmt.Fprintf(&svg, `<text x="12" y="%d" font-weight="bold">%s</text>`+"\n", y+11, html.EscapeString(fmt.Sprintf("%.18s", result.Workload)))
		for _, row := range result.Rows {
			colour, label, end := "#afb8c1", figure(row.Seconds), x(math.Log10(row.Seconds))
			switch row.Side {
			case Flow:
				colour = "#0969da"
			case Injected:
				colour = "#cf6a1d"
			}
			if row.Sampled {
				label = "~" + label
			}
			fmt.Fprintf(&svg, `<text x="%g" y="%d" text-anchor="end">%s</text><rect x="%g" y="%d" width="%.1f" height="13" fill="%s"/><text x="%.1f" y="%d">%s</text>`+"\n",
				left-6, y+11, row.Side, left, y, end-left, colour, end+4, y+11, html.EscapeString(label))
			y += rowHeight
		}
		y += rowHeight
	}
	_, err := io.WriteString(w, svg.String()+"</svg>\n")
	return err
}
