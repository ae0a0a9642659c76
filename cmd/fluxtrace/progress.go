package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/rivo/uniseg"
	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/render"
)

const (
	barDelay   = time.Second            // a job that ends sooner shows nothing
	barPeriod  = 200 * time.Millisecond // between two drawings on a terminal
	linePeriod = 30 * time.Second       // between two plain lines anywhere else
	barWidth   = 16
	barColumns = barWidth + 12 // with its percentage and margins; the rest of a row is for text
)

// progress shows on stderr how far a job has come. It uses no colour. Its one goroutine does all
// the drawing, so Update is cheap and safe from any goroutine.
type progress struct {
	label string
	stop  func()

	drawing sync.Mutex
	to      display

	mu          sync.Mutex
	done, total int
	detail      string
}

// newProgress starts a display. Until it is closed, print only through its Print.
func newProgress(label string) *progress {
	if columns, _, err := term.GetSize(int(os.Stderr.Fd())); err == nil && os.Getenv("TERM") != "dumb" {
		return startProgress(label, barDelay, barPeriod, &barDisplay{out: os.Stderr, columns: columns})
	}
	return startProgress(label, linePeriod, linePeriod, lineDisplay{os.Stderr})
}

func startProgress(label string, delay, period time.Duration, to display) *progress {
	stopping, stopped := make(chan struct{}), make(chan struct{})
	p := &progress{label: label, to: to, stop: sync.OnceFunc(func() {
		close(stopping)
		<-stopped
	})}
	go func() {
		defer close(stopped)
		defer p.Print(func() {})
		for start, wait := time.Now(), delay; ; wait = period {
			select {
			case <-stopping:
				return
			case <-time.After(wait):
				p.drawing.Lock()
				to.draw(p.status(time.Since(start)))
				p.drawing.Unlock()
			}
		}
	}()
	return p
}

// Update sets what is shown. A total of 0 is one that is not known.
func (p *progress) Update(done, total int, detail string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.done, p.total, p.detail = done, total, detail
}

// UpdateRun is Update for one traced run.
func (p *progress) UpdateRun(at collector.Progress) {
	p.Update(at.Done, at.Total, fmt.Sprintf("%d events, %s", at.Events, at.Test))
}

// Print keeps the display out of the way of whole lines that write prints.
func (p *progress) Print(write func()) {
	p.drawing.Lock()
	defer p.drawing.Unlock()
	p.to.clear()
	write()
}

// Close removes the display. It may be called again.
func (p *progress) Close() { p.stop() }

// progressStatus is one moment of a job.
type progressStatus struct {
	done, total int
	text        string // the label, the counts and the times
	detail      string
}

func (p *progress) status(elapsed time.Duration) progressStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	text := p.label
	if p.total > 0 {
		text += fmt.Sprintf(" %d/%d", p.done, p.total)
	} else if p.done > 0 {
		text += fmt.Sprintf(" %d", p.done)
	}
	text += fmt.Sprintf(", %s", elapsed.Round(time.Second))
	if 0 < p.done && p.done < p.total {
		left := time.Duration(float64(elapsed) * float64(p.total-p.done) / float64(p.done))
		text += fmt.Sprintf(", about %s left", max(left.Round(time.Second), time.Second))
	}
	return progressStatus{p.done, p.total, text, render.Printable(p.detail)}
}

func (s progressStatus) String() string {
	if s.detail == "" {
		return s.text
	}
	return s.text + ": " + s.detail
}

type display interface {
	draw(progressStatus)
	clear()
}

type lineDisplay struct{ out io.Writer }

func (d lineDisplay) draw(status progressStatus) { _, _ = fmt.Fprintln(d.out, status) }
func (lineDisplay) clear()                       {}

// barDisplay redraws one row of a terminal. A failure to draw is no reason to stop the job.
type barDisplay struct {
	out     io.Writer
	columns int
	bar     *progressbar.ProgressBar
}

func (d *barDisplay) draw(status progressStatus) {
	// The bar counts in parts of its own and is never full, as a total may change or be unknown.
	const parts = 1000
	if d.bar == nil {
		d.bar = progressbar.NewOptions(parts,
			progressbar.OptionSetWriter(d.out),
			progressbar.OptionSetWidth(barWidth),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(),
		)
	}
	d.bar.Describe(fit(status.String(), cmp.Or(d.columns, 80)-barColumns))
	if status.total > 0 {
		_ = d.bar.Set(min(parts*status.done/status.total, parts-1))
	}
}

func (d *barDisplay) clear() {
	if d.bar != nil {
		_ = d.bar.Clear()
		d.bar = nil
	}
}

// fit cuts text to so many columns: a row that wraps cannot be drawn over.
func fit(text string, columns int) string {
	for at, char := range text {
		if columns -= uniseg.StringWidth(string(char)); columns < 0 {
			return text[:at]
		}
	}
	return text
}
