package source

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"

	"github.com/vmihailenco/msgpack/v5"
)

// cacheFormat changes whenever buildModule gives something else for the same dump.
const cacheFormat = 1

// cache keeps modules on disk. It only saves time: an entry that is damaged or cannot be written is a miss.
type cache struct {
	dir     string // empty for none
	version string // of the interpreter
}

func (c cache) path(content []byte) string {
	hash := sha256.New()
	_, _ = fmt.Fprintln(hash, cacheFormat, c.version, FingerprintModule, dumpScript)
	hash.Write(content)
	return filepath.Join(c.dir, hex.EncodeToString(hash.Sum(nil)[:16])+".facts")
}

func (c cache) read(content []byte) *module {
	if c.dir == "" {
		return nil
	}
	data, err := os.ReadFile(c.path(content))
	end := len(data) - crc32.Size
	if err != nil || end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil
	}
	var m module
	if msgpack.Unmarshal(data[:end], &m) != nil {
		return nil
	}
	return &m
}

func (c cache) write(content []byte, m *module) {
	data, err := msgpack.Marshal(m)
	if c.dir == "" || err != nil || os.MkdirAll(c.dir, 0o700) != nil {
		return
	}
	file, err := os.CreateTemp(c.dir, "writing-")
	if err != nil {
		return
	}
	_, err = file.Write(binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)))
	if errors.Join(err, file.Close()) != nil || os.Rename(file.Name(), c.path(content)) != nil {
		_ = os.Remove(file.Name())
	}
}
