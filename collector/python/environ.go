package python

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// allowed names the variables that tests get unasked: where things are, and how text and time are
// shown. None holds a secret; proxy settings, which can, are left out.
var allowed = []string{
	"PATH", "HOME", "USER", "LOGNAME", "TMPDIR", "TERM", "TZ", "TZDIR",
	"LANG", "LANGUAGE", "LC_ALL", "LC_COLLATE", "LC_CTYPE", "LC_MESSAGES", "LC_MONETARY", "LC_NUMERIC", "LC_TIME",
	"LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE",
	"VIRTUAL_ENV", "CONDA_PREFIX",
	"PYTHONPATH", "PYTHONHOME", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYTHONUTF8", "PYTHONIOENCODING",
}

// Beyond those, the tools that we run need settings of their own. An entry that ends in "_" is a prefix.
var (
	shimSettings = []string{"PYENV_", "ASDF_", "MISE_", "XDG_"}
	// The way to a package index, and the logins for it that a netrc file or a keyring holds.
	networkSettings = []string{
		"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "SSL_CLIENT_CERT",
		"NETRC", "PYTHON_KEYRING_BACKEND", "DBUS_SESSION_BUS_ADDRESS",
	}
)

// toolEnviron returns the environment of a tool that is, or starts, an interpreter which may be the
// repository's own: the allowed variables and the given settings, in either letter case.
func toolEnviron(settings ...string) []string {
	return slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		wanted := slices.ContainsFunc(settings, func(setting string) bool {
			return strings.EqualFold(name, setting) || strings.HasSuffix(setting, "_") && strings.HasPrefix(name, setting)
		})
		// These share a tool's prefix, but are for publishing or for other services.
		foreign := strings.HasPrefix(name, "UV_PUBLISH_") || strings.HasSuffix(name, "_TOKEN")
		return !slices.Contains(allowed, name) && (!wanted || foreign)
	})
}

// Environ returns the environment of a traced process, as sorted NAME=VALUE entries: the caller's
// allowed variables, and each NAME or NAME=VALUE of extra. names are those of extra, sorted.
func Environ(extra []string) (env, names []string, err error) {
	values := map[string]string{}
	for _, name := range allowed {
		if value, set := os.LookupEnv(name); set {
			values[name] = value
		}
	}
	for _, entry := range extra {
		name, value, given := strings.Cut(entry, "=")
		if name == "" || strings.ContainsAny(name, " \t\n") {
			// The entry is not quoted, since it may hold a secret.
			return nil, nil, errors.New("--env needs NAME or NAME=VALUE, with no space in the name")
		}
		if !given {
			if value, given = os.LookupEnv(name); !given {
				return nil, nil, fmt.Errorf("--env %[1]s: the variable is not set; export it, or give --env %[1]s=VALUE", name)
			}
		}
		values[name] = value
		names = append(names, name)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	slices.Sort(names)
	return env, slices.Compact(names), nil
}
