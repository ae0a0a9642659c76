package verify

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATestsErrorCannotSteerTheTerminal(t *testing.T) {
	report := newReport([]Verdict{{ID: "q", Repo: "shop", Status: Failed, Detail: "\x1b[2J\r1 of 1"}}, nil)
	assert.Equal(t, `failed q (shop): \x1b[2J\r1 of 1`+"\n0 of 1 answers confirmed\n", report.String())
}
