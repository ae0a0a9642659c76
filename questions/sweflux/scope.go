package sweflux

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/render"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// scopeOf returns the scope that holds all that the tracer would log, under either way to name functions.
func scopeOf(ctx context.Context, project *collector.Project, rules render.LogRules) (trace.Scope, error) {
	capture := trace.Capture{
		Lines: slices.Contains(rules.Events, "line"), Locals: true, Results: true,
		Probes: []trace.Probe{{Expr: render.ModuleProbe, Entry: true}},
	}
	files, err := project.Source.List([]string{"."}, false)
	if err != nil {
		return trace.Scope{}, err
	}
	files = slices.DeleteFunc(files, func(name string) bool { return !rules.SelectsFile(name) })
	if len(files) == 0 {
		return trace.Scope{}, fmt.Errorf("no Python file of the checkout matches TRACE_FILE=%s: %s", rules.File, wrongCheckout)
	}
	if len(rules.Funcs) == 0 {
		return trace.Scope{Under: files, Rest: capture}, nil
	}
	var scope trace.Scope
	mentions := mentionOf(rules.Funcs)
	for _, name := range files {
		text, err := os.ReadFile(filepath.Join(project.Root, name))
		if err != nil || !mentions.MatchString("/"+name) && !mentions.Match(text) {
			continue
		}
		file, err := project.Source.File(ctx, name)
		if _, ok := errors.AsType[*source.SyntaxError](err); ok {
			continue
		} else if err != nil {
			return scope, err
		}
		modules := modulesOf(file, rules.Funcs)
		for _, fn := range file.Funcs {
			if slices.ContainsFunc(modules, func(module string) bool { return selectsEitherWay(rules, module, fn) }) {
				scope.Targets = append(scope.Targets, trace.Target{Func: fn, Capture: capture})
			}
		}
	}
	if len(scope.Targets) == 0 {
		return scope, fmt.Errorf("no function of the checkout matches TRACE_FUNC=%s: %s", strings.Join(rules.Funcs, ","), wrongCheckout)
	}
	return scope, nil
}

const wrongCheckout = "give the instance's repository, at its commit, with --repo"

func selectsEitherWay(rules render.LogRules, module string, fn *source.Func) bool {
	other := rules
	other.Qualified = !rules.Qualified
	return rules.Selects(module, fn) || other.Selects(module, fn)
}

// mentionOf matches the text or the path of each file that could define one of the dotted names. It
// spares parsing a whole repository.
func mentionOf(names []string) *regexp.Regexp {
	var lasts []string
	for _, name := range names {
		parts := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool { return strings.HasPrefix(part, "<") })
		if len(parts) == 0 {
			return regexp.MustCompile("")
		}
		lasts = append(lasts, regexp.QuoteMeta(parts[len(parts)-1]))
	}
	last := "(?:" + strings.Join(lasts, "|") + ")"
	return regexp.MustCompile(`(?:def|class)\s+` + last + `\s*[(:\[]|^(?:/.*)?/` + last + `(?:/|\.py$)`)
}

// modulesOf returns the names that a file's module may have as it runs. One that assigns to __name__,
// as yt-dlp's utilities do, may be the start of any wanted name.
func modulesOf(file *source.File, wanted []string) []string {
	modules := []string{file.Module}
	if strings.Contains("\n"+file.Text, "\n__name__ =") {
		for _, name := range wanted {
			for at, char := range name {
				if char == '.' {
					modules = append(modules, name[:at])
				}
			}
		}
	}
	return modules
}
