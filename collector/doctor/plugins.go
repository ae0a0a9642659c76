package doctor

import (
	"context"
	"slices"
	"strings"
)

// plugin is a pytest plugin that was loaded.
type plugin struct {
	Dist string
	Name string // for -p no:NAME; empty if fluxtrace has unregistered it
}

// neutralised are the plugins that stay registered, and whose options fluxtrace clears.
var neutralised = []string{"pytest-xdist", "pytest-cov"}

const (
	rewrites = "can rewrite the functions in scope"
	hooks    = "can take the debugger's hook"
	moves    = "can run tests in other threads or processes"
)

// troubles says what a plugin does once its options or fixtures turn it on.
var troubles = map[string]string{
	"typeguard": rewrites, "pytest-beartype": rewrites, "jaxtyping": rewrites,
	"pytest-testmon": hooks, "pytest-annotate": hooks, "pytest-monkeytype": hooks, "pytest-profiling": hooks, "pytest-memray": hooks,
	"pytest-parallel": moves, "pytest-run-parallel": moves, "pytest-isolate": moves,
	"pytest-benchmark": "can pause tracers, and repeats code a varying number of times",
	"pytest-repeat":    "can repeat tests",
}

func (e *examination) plugins(context.Context) Check {
	if e.seen.Origins == nil {
		return uncollected
	}
	var harmless, off, risks, flags []string
	for _, plugin := range e.seen.Plugins {
		dist := strings.ReplaceAll(strings.ToLower(plugin.Dist), "_", "-")
		switch {
		case plugin.Name == "" || slices.Contains(neutralised, dist):
			off = append(off, dist)
		case troubles[dist] != "":
			risks, flags = append(risks, dist+" "+troubles[dist]), append(flags, "-p no:"+plugin.Name)
		default:
			harmless = append(harmless, dist)
		}
	}
	parts := distinct(risks)
	if len(off) > 0 {
		parts = append(parts, "turned off while tracing: "+strings.Join(distinct(off), ", "))
	}
	if len(harmless) > 0 {
		parts = append(parts, "no known trouble with "+strings.Join(distinct(harmless), ", "))
	}
	if len(parts) == 0 {
		return passed("none")
	}
	check := passed("%s", strings.Join(parts, "; "))
	if len(risks) > 0 {
		check.Status, check.Remedy = Warning, "if traces have gaps or answers are refused, end the command with: -- "+strings.Join(distinct(flags), " ")
	}
	return check
}

func distinct(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
