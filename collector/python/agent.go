package python

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const agentPackage = "fluxtrace_agent"

// AgentPlugin is the import name of the agent's pytest plugin.
const AgentPlugin = agentPackage + ".plugin"

//go:embed fluxtrace_agent/*.py fluxtrace_agent/tune/*.py
var agent embed.FS

func agentDigest(fingerprint string) string {
	digest := sha256.New()
	digest.Write([]byte(fingerprint))
	_ = fs.WalkDir(agent, ".", func(name string, _ fs.DirEntry, _ error) error {
		text, _ := agent.ReadFile(name)
		digest.Write(text)
		return nil
	})
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}

// Agent returns the folder from which a traced process imports the agent, and unpacks it if need be.
// fingerprint is the text of the module that it shares with the model of source.
func Agent(fingerprint string) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, "agent-"+agentDigest(fingerprint))
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	if err := unpackAgent(cache, dir, fingerprint); err != nil {
		return "", fmt.Errorf("cannot write to the cache (set FLUXTRACE_CACHE to move it): %w", err)
	}
	return dir, nil
}

func unpackAgent(cache, dir, fingerprint string) error {
	scratch, err := os.MkdirTemp(cache, "unpacking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.CopyFS(scratch, agent); err != nil {
		return err
	}
	err = os.WriteFile(filepath.Join(scratch, agentPackage, "fingerprint.py"), []byte(fingerprint), 0o600)
	if err != nil {
		return err
	}
	if err := os.Rename(scratch, dir); !os.IsExist(err) { // Another process may have been faster.
		return err
	}
	return nil
}
