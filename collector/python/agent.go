package python

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

const agentPackage = "fluxtrace_agent"

// AgentPlugin is the import name of the agent's pytest plugin.
const AgentPlugin = agentPackage + ".plugin"

//go:embed fluxtrace_agent/*.py
var agent embed.FS

var agentDigest = sync.OnceValue(func() string {
	digest := sha256.New()
	digest.Write([]byte(source.FingerprintModule))
	names, _ := fs.Glob(agent, agentPackage+"/*")
	for _, name := range names {
		text, _ := agent.ReadFile(name)
		digest.Write(text)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
})

// Agent returns the folder from which a traced process imports the agent, and unpacks it if need be.
func Agent() (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "agent-"+agentDigest())
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := unpackAgent(cache, dir); err != nil {
		return "", fmt.Errorf("cannot write to the cache (set FLUXTRACE_CACHE to move it): %w", err)
	}
	return dir, nil
}

func unpackAgent(cache, dir string) error {
	scratch, err := os.MkdirTemp(cache, "unpacking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.CopyFS(scratch, agent); err != nil {
		return err
	}
	err = os.WriteFile(filepath.Join(scratch, agentPackage, "fingerprint.py"), []byte(source.FingerprintModule), 0o600)
	if err != nil {
		return err
	}
	if err := os.Rename(scratch, dir); !os.IsExist(err) { // Another process may have been faster.
		return err
	}
	return nil
}
