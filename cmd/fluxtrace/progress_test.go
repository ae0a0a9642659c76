package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/assert"
)

func TestProgressOffATerminalIsARarePlainLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		bar := startProgress("tracing", linePeriod, linePeriod, lineDisplay{&out})
		bar.Update(1, 4, "test_\x1b")
		time.Sleep(2*linePeriod - time.Second)
		bar.Close()
		bar.Close()
		assert.Equal(t, "tracing 1/4, 30s, about 1m30s left: test_\\x1b\n", out.String())
	})
}

func TestProgressBarWaitsFitsAndLeavesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		bar := startProgress("tracing", barDelay, barPeriod, &barDisplay{out: &out, columns: 70})
		bar.Update(1, 2, strings.Repeat("長", 100))
		time.Sleep(barDelay / 2)
		bar.Print(func() { assert.Empty(t, out.String()) })
		time.Sleep(barDelay)
		bar.Close()

		assert.Contains(t, out.String(), "50%")
		assert.Contains(t, out.String(), "tracing 1/2, 1s, about 1s left: 長")
		assert.NotContains(t, out.String(), "\x1b")
		rows := strings.Split(strings.TrimSuffix(out.String(), "\r"), "\r")
		for _, row := range rows {
			assert.Less(t, uniseg.StringWidth(row), 70)
		}
		assert.Regexp(t, "^ {60,}$", rows[len(rows)-1])
	})
}
