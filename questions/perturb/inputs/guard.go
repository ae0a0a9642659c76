package inputs

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/perturb/replica"
)

var (
	// outward matches text that has the form of a path, a URL, a host, an address or a shell command.
	outward = regexp.MustCompile(`(?i)^(~|\.{1,2})?/[\w.~-]|^\.\.?/?$|^[/~]$|^[a-z]:\\|^[\w.-]*[a-z][\w.-]+(/[\w.*{}%-]*[a-z][\w.*{}%-]*)+/?$|` +
		`^[a-z][a-z0-9+]*://|^[a-z][\w.-]* +--?[a-z]|^(mailto|tel|file|unix):|^localhost\b|^\d{1,3}(\.\d{1,3}){3}\b|^\[?[0-9a-f]*::[0-9a-f:]*\]?(:\d+)?$|^[\w.+-]+@[\w-]+\.[\w.]+$|` +
		`^[\w.-]+\.(com|org|net|edu|gov|io|dev|local|invalid|internal|example|test)(:\d+)?$|^[a-z][\w.-]+:\d{2,5}$|` +
		`^[\w.*{}%/ -]*\.(txt|json|jsonl|ya?ml|toml|ini|cfg|conf|csv|tsv|xml|html?|md|rst|py|pyc|sh|sql|db|sqlite3?|log|dat|bin|tmp|bak|lock|pid|sock|` +
		`zip|gz|bz2|tar|tgz|png|jpe?g|gif|svg|pdf|mp[34]|npy|npz|pkl|pickle|nc|h5|parquet|exe|so)$|` +
		`^(sudo|rm|rmdir|mv|cp|ls|cat|echo|touch|mkdir|chmod|chown|kill|dd|sh|bash|git|curl|wget|ssh|scp|pip|python[\d.]*|docker) +\S`)
	// embedded matches a URL or a path within other text, which may be edited around it.
	embedded = regexp.MustCompile(`(?i)([a-z][a-z0-9+]*://|\B~?/[\w.-]+/)[^\s"'()<>\[\]\\]*`)
	// route matches a web framework's pattern for URLs, which names no place: /users/[id], /users/<int:id> or /users/:id.
	route = regexp.MustCompile(`^(/[\w-]+)*/(\[+(\.\.\.)?[a-zA-Z_]\w+\]+|<[\w:]+>|:[a-zA-Z_]\w*)(/[\w:<>\[\]-]*)*$`)
	// placeName matches a name, in snake case, that is given to such text.
	placeName = regexp.MustCompile(`(^|_)(f?path(name)?|file(name|path)?|fname|dir(name|ectory)?|folder|cwd|cmd|cmdline|command|argv|program|executable|shell|` +
		`url|uri|href|host(name)?|addr(ess)?|ip|endpoint|server|proxy|dsn|(tmp|temp|out|work)(dir|file))s?($|_)`)
	// handleName matches a name whose numbers, too, stand for something outside the process.
	handleName = regexp.MustCompile(`(^|_)(port|pid|fd|fileno|signum|uid|gid|addr(ess)?|timeout|delay|workers|n_jobs|processes|threads)s?($|_)`)
	// outwardCall matches the functions that act on what their arguments name.
	outwardCall = regexp.MustCompile(`^(os|shutil|subprocess|socket|tempfile|pathlib|glob|sys|signal|requests|httpx|urllib|http|sqlite3|smtplib|ftplib|importlib|monkeypatch|mock|mocker)\.|` +
		`(^|\.)(open|Path|PurePath|Popen|system|popen|check_call|check_output|unlink|rmtree|rmdir|makedirs|mkdir|mktemp|chdir|chmod|joinpath|r?glob|with_name|with_suffix|` +
		`urlopen|create_connection|sendto|kill|eval|exec|__import__|import_module|patch(\.object|\.dict)?|savefig)$|tmp_?(dir|path)\w*\.join$`)
	camel = regexp.MustCompile(`([a-z0-9])([A-Z])`)
)

// guard tells the values that act as paths, commands or addresses: by their form, by what they are
// called, and by where they go.
type guard struct {
	home    string
	params  map[string][]string
	columns map[*source.Node]string // the name of each cell of a table
	tainted map[string]bool         // names whose values reach an outward call
}

func newGuard(r *replica.Replica, params map[string][]string) *guard {
	g := &guard{home: r.Home, params: map[string][]string{}, columns: map[*source.Node]string{}, tainted: map[string]bool{}}
	var names []func()
	maps.Copy(g.params, params)
	for _, m := range r.Modules {
		for _, table := range m.Tables {
			for _, row := range table.Rows {
				for i, cell := range table.Cells(row) {
					g.columns[cell] = table.Names[i]
				}
			}
		}
		m.Walk(m.Tree, func(n *source.Node) bool {
			if replica.IsDef(n) {
				g.params[n.Attr("name")] = replica.Params(n)
			}
			if name := replica.LastName(n); n.Attr("ctx") == "Load" && name != "" && name != "self" && !n.Parent.Is("Attribute") {
				names = append(names, func() { g.tainted[name] = g.tainted[name] || g.flowsOut(m, n, false) })
			}
			return true
		})
	}
	for range maxHops {
		for _, taint := range names {
			taint()
		}
	}
	return g
}

// covers reports whether a node is, holds or is part of such a value.
func (g *guard) covers(m *replica.Module, root *source.Node) bool {
	text, found := false, false
	root.Inspect(func(n *source.Node) bool {
		if kind := n.Attr("kind"); kind == "str" || kind == "bytes" {
			text, found = true, found || g.looksOutward(replica.StringOf(n)) || n != root && g.flowsOut(m, n, true)
		} else if n.Is("Name") && n.Field != "func" && !n.Parent.Is("Attribute") {
			found = found || g.tainted[n.Attr("id")] || placeName.MatchString(snake(n.Attr("id")))
		}
		return !found
	})
	return found || g.flowsOut(m, root, text)
}

// actsOutward reports whether any part of a node is such a value, or calls what acts on one.
func (g *guard) actsOutward(m *replica.Module, root *source.Node) (found bool) {
	root.Inspect(func(n *source.Node) bool {
		found = found || n.Is("Constant", "Name") && g.covers(m, n)
		return !found
	})
	return found || callsOutward(m, root)
}

func callsOutward(m *replica.Module, root *source.Node) (found bool) {
	root.Inspect(func(n *source.Node) bool {
		found = found || n.Is("Call") && outwardCall.MatchString(m.Source(n.Child("func")))
		return !found
	})
	return found
}

func (g *guard) looksOutward(text string) bool {
	if outward.MatchString(text) && !route.MatchString(text) {
		return true
	}
	info, err := os.Stat(filepath.Join(g.home, text))
	return len(text) > 1 && err == nil && !info.IsDir()
}

// flowsOut follows a value up to its statement. The names that are only telling of text count if text is set.
func (g *guard) flowsOut(m *replica.Module, n *source.Node, text bool) bool {
	for stmt := replica.Statement(n); n != stmt; n = n.Parent {
		if n.Parent.Is("Call") && n.Field != "func" && outwardCall.MatchString(m.Source(n.Parent.Child("func"))) && !isMockResult(n) {
			return true
		}
		if text && n.Parent.Attr("op") == "Div" {
			return true
		}
		for _, name := range g.namesOf(n) {
			if g.tainted[name] || handleName.MatchString(snake(name)) || text && placeName.MatchString(snake(name)) {
				return true
			}
		}
	}
	return false
}

func isMockResult(argument *source.Node) bool {
	return argument.Attr("arg") == "return_value" || argument.Attr("arg") == "side_effect"
}

// namesOf returns what a value is called by the code right around it.
func (g *guard) namesOf(n *source.Node) (names []string) {
	parent := n.Parent
	at := slices.Index(parent.List(n.Field), n)
	switch {
	case g.columns[n] != "":
		return []string{g.columns[n]}
	case parent.Is("keyword"):
		return []string{parent.Attr("arg")}
	case parent.Is("Dict") && n.Field == "values" && replica.IsString(parent.List("keys")[at]):
		return []string{replica.StringOf(parent.List("keys")[at])}
	case parent.Is("Call") && n.Field == "args" && at < len(g.params[replica.Callee(parent)]):
		return g.params[replica.Callee(parent)][at : at+1]
	case parent.Is("arguments") && n.Field == "defaults":
		params := slices.Concat(parent.List("posonlyargs"), parent.List("args"))
		return []string{params[len(params)-len(parent.List("defaults"))+at].Attr("arg")}
	case parent.Is("arguments") && n.Field == "kw_defaults":
		return []string{parent.List("kwonlyargs")[at].Attr("arg")}
	case parent.Is("Return", "Yield") && !strings.HasPrefix(replica.Owner(n).Attr("name"), "test"):
		return []string{replica.Owner(n).Attr("name")}
	case n.Field == "value" || n.Field == "iter":
		for _, target := range slices.Concat(parent.List("targets"), parent.List("target")) {
			target.Inspect(func(part *source.Node) bool {
				if name := replica.LastName(part); name != "" && name != "self" {
					names = append(names, name)
				}
				return true
			})
		}
	}
	return names
}

func snake(name string) string { return strings.ToLower(camel.ReplaceAllString(name, "${1}_$2")) }
