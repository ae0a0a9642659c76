package doctor

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// wanted is what Python's rules say of share([2, 0]) in the sample.
const wanted = "call 1 numbers=[2, 0]; line 2; line 3 shares=[]; line 4 number=2; line 5; line 3 shares=[6]; " +
	"line 4 number=0; line 5; exception 5; line 6; line 7; line 3; line 8; return 8 [6]"

func (e *examination) sample() string { return filepath.Join(e.scratch, "test_fluxtrace_doctor.py") }

// trace records the sample in both modes, with the repository's interpreter and plugins.
func (e *examination) trace(ctx context.Context) Check {
	const remedy = "look for a plugin, a sitecustomize.py or a .pth file that starts a tracer or a debugger; turn a plugin off with: -- -p no:NAME"
	// The user's choice of tests must not leave the sample out.
	e.project.Config.PytestArgs = slices.Concat(e.config.PytestArgs, []string{"-k", "", "-m", ""})
	scope, err := e.project.FullScope(ctx, collector.Selection{Funcs: []string{e.sample() + ":1"}})
	if err != nil {
		return failure(err, remedy)
	}
	for _, mode := range []collector.Mode{collector.Flow, collector.Step} {
		got, err := e.record(ctx, collector.Request{Tests: []string{e.sample()}, Scope: scope, Mode: mode, Timeout: 2 * time.Minute})
		if err == nil && got != wanted {
			err = fmt.Errorf("the events are %q, not %q", got, wanted)
		}
		if err != nil {
			return failure(fmt.Errorf("in %s mode: %w", mode, err), remedy)
		}
	}
	return passed("a sample's %d events are right in flow and in step mode", strings.Count(wanted, ";")+1)
}

func (e *examination) record(ctx context.Context, request collector.Request) (string, error) {
	var recorded bytes.Buffer
	result, err := e.project.Record(ctx, request, &recorded)
	if result != nil {
		err = cmp.Or(result.Incomplete(), err)
	}
	if err != nil {
		return "", err
	}
	if failures := result.Failures(); len(failures) > 0 {
		return "", errors.New("the sample's test did not pass: " + failures[0].Error)
	}
	reader, err := trace.NewReader(&recorded)
	if err != nil {
		return "", err
	}
	defer reader.Close()
	var events []string
	for record, err := range reader.Records() {
		if err != nil {
			return "", err
		}
		if event, ok := record.(*trace.Event); ok {
			text := fmt.Sprint(event.Kind, " ", event.Line)
			for _, local := range event.Locals {
				text += " " + local.Name + "=" + local.Value.Repr
			}
			if event.Value != nil {
				text += " " + event.Value.Repr
			}
			events = append(events, text)
		}
	}
	return strings.Join(events, "; "), nil
}
