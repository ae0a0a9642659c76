package python

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
)

// CacheDir returns the user's own folder for debugpy, bytecode and what is known of interpreters,
// and makes it if need be. $FLUXTRACE_CACHE moves it.
func CacheDir() (string, error) {
	dir, err := makeCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder: %w; set FLUXTRACE_CACHE to a writable folder of your own", err)
	}
	return dir, nil
}

func makeCacheDir() (string, error) {
	dir := os.Getenv("FLUXTRACE_CACHE")
	if dir == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(base, "fluxtrace")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	// Code is run from here, so whoever can write to it can act as the user.
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return "", fmt.Errorf("%s belongs to another user", dir)
	}
	if info.Mode().Perm()&0o002 != 0 {
		return "", fmt.Errorf("other users can write to %s", dir)
	}
	return filepath.Abs(dir)
}

// cacheFolder returns a folder of the cache, and makes it if need be.
func cacheFolder(name string) (string, error) {
	cache, err := CacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(cache, name)
	return dir, os.MkdirAll(dir, 0o700)
}
