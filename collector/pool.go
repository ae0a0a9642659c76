package collector

import (
	"reflect"
	"runtime"
	"slices"
	"sync"
)

// maxKept leaves room for a process on each core, beside those of a harvest's ten hash seeds.
var maxKept = 14 + runtime.GOMAXPROCS(0)

// pool keeps idle processes that have collected and run no test, so that runs can be forked from them.
type pool struct {
	mu   sync.Mutex
	idle []kept // the least recently used first
}

type kept struct {
	how  launch
	proc *process
}

func (p *pool) take(how launch) *process {
	p.mu.Lock()
	defer p.mu.Unlock()
	at := slices.IndexFunc(p.idle, func(k kept) bool { return reflect.DeepEqual(k.how, how) })
	if at < 0 {
		return nil
	}
	proc := p.idle[at].proc
	p.idle = slices.Delete(p.idle, at, at+1)
	return proc
}

func (p *pool) put(how launch, proc *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.idle = append(p.idle, kept{how, proc}); len(p.idle) > maxKept {
		p.idle[0].proc.kill()
		p.idle = slices.Delete(p.idle, 0, 1)
	}
}

func (p *pool) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var group sync.WaitGroup
	for _, k := range p.idle {
		group.Go(k.proc.kill)
	}
	group.Wait()
	p.idle = nil
}
