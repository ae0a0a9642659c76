package view

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// browser is a headless Chromium that shows one page at a time.
type browser struct {
	t   testing.TB
	ctx context.Context
}

// newBrowser fails the test if a page reports an error, as it does for all that its policy blocks.
func newBrowser(t testing.TB) browser {
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.WindowSize(1400, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true))
	ctx, stop := context.WithTimeout(context.Background(), 5*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, _ = chromedp.NewContext(ctx)
	messages, complaints := chromedp.Console(ctx), make(chan []string)
	go func() {
		var texts []string
		for message, err := range messages {
			if err == nil {
				texts = append(texts, message.String())
			}
		}
		complaints <- texts
	}()
	t.Cleanup(func() {
		quit()
		stop()
		assert.Empty(t, <-complaints)
	})
	return browser{t, ctx}
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) open(page []byte) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), "page.html")
	require.NoError(b.t, os.WriteFile(path, page, 0o600))
	b.do(chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String()),
		chromedp.Poll[chromedp.Void](`document.body.dataset.ready`, chromedp.WithPollingMutation(), chromedp.WithPollingTimeout(0)))
}

// cpuSeconds is the time that the browser's processes have used, which a busy machine does not stretch.
func (b browser) cpuSeconds() (total float64) {
	info, err := chromedp.CallBrowser(b.ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	require.NoError(b.t, err)
	for _, process := range info.ProcessInfo {
		total += process.CPUTime
	}
	return total
}

func (b browser) press(keys string) { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }

// search presses / and types a query. KeyEvent sends a key's character even where the page has taken the key.
func (b browser) search(query string) {
	b.t.Helper()
	b.press("/" + kb.Backspace + query)
}

// run evaluates a script in which `it` is the first element that a selector finds with some text in it.
func (b browser) run(selector, text, script string) {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(
		`{ const it = [...document.querySelectorAll(%q)].find((node) => node.textContent.includes(%q)); %s }`, selector, text, script)))
}

func (b browser) click(selector, text string) { b.t.Helper(); b.run(selector, text, `it.click()`) }

// choose picks the option with some text in it.
func (b browser) choose(text string) {
	b.t.Helper()
	b.run("option", text, `it.selected = true; it.parentNode.dispatchEvent(new Event("change"))`)
}

// shows waits until the elements that a selector finds have these texts. A table's row has | between its cells.
func (b browser) shows(selector string, want ...string) {
	b.t.Helper()
	query := chromedp.Evaluate[[]string](fmt.Sprintf(`[...document.querySelectorAll(%q)].map(
		(node) => node.cells ? [...node.cells].map((cell) => cell.textContent).join("|") : node.textContent)`, selector))
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		got, err := chromedp.Run(b.ctx, query)
		require.NoError(t, err)
		assert.Equal(t, append([]string{}, want...), append([]string{}, got...))
	}, time.Minute, 10*time.Millisecond, selector)
}
