package collector

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Record runs the tests and streams their trace to w. If the run cannot start, it returns an error
// and has written nothing. A run that starts and goes wrong gives a closed trace with gaps; an
// interrupted one returns its Result along with the context's error.
func (p *Project) Record(ctx context.Context, request Request, w io.Writer) (*Result, error) {
	request.Mode = cmp.Or(request.Mode, Flow)
	request.MaxEvents = cmp.Or(request.MaxEvents, DefaultMaxEvents)
	request.MaxValue = cmp.Or(request.MaxValue, DefaultMaxValue)
	request.HashSeed = p.hashSeed(request.HashSeed)
	args, err := p.locate(request.Tests)
	if err != nil {
		return nil, err
	}
	scope, err := p.newScope(request.Scope)
	if err != nil {
		return nil, err
	}
	var watch *Watch
	if !request.Unwatched {
		watch = p.Watch()
	}

	work := job{Candidates: scope.candidates(), MaxValue: request.MaxValue, Memory: request.MaxMemory}
	proc, how, err := p.processFor(ctx, request, args, &work)
	if err != nil {
		return nil, err
	}
	watch.Ready()
	reusable := false
	defer func() {
		if reusable {
			p.kept.put(how, proc)
		} else {
			proc.kill()
		}
	}()

	newWriter := trace.NewWriter
	if request.Raw {
		newWriter = trace.NewRawWriter
	}
	writer, err := newWriter(w, p.header(request, args))
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	run := newRecorder(p, request, scope, writer, proc.listing)
	run.result.Forked = work.Fork
	run.progress.Total = cmp.Or(len(work.Tests), len(proc.listing.Tests))
	if reusable, err = run.drive(ctx, proc, work); err != nil {
		return nil, err
	}
	if request.Late && run.over {
		if err := p.listingError(args, run.listing); err != nil {
			return nil, err
		}
	}
	run.result.Output = run.secrets.Replace(proc.output.take())
	run.result.Changed = watch.Changed(w)
	if request.Recheck && run.ranOwnRepr && len(run.result.Gaps) == 0 && len(run.result.Failures()) > 0 {
		run.recheck(ctx)
	}
	if err := run.end(); err != nil {
		return nil, err
	}
	return &run.result, ctx.Err()
}

// RecordFile is Record into a file. An earlier file of that name survives a run that cannot start.
func (p *Project) RecordFile(ctx context.Context, request Request, path string) (*Result, error) {
	file, err := trace.CreateFile(path)
	if err != nil {
		return nil, err
	}
	defer file.Discard()
	result, err := p.Record(ctx, request, file)
	if result == nil {
		return nil, err
	}
	if err := file.Commit(); err != nil {
		return nil, err
	}
	return result, err
}

func (p *Project) header(request Request, args []string) trace.Header {
	header := trace.Header{
		Tool: Version(), Python: p.Python.Version, Debugpy: python.DebugpyVersion, Mode: string(request.Mode),
		EnvNames: p.envNames, HashSeed: request.HashSeed, MaxValue: request.MaxValue,
		Under: request.Scope.Under, SkipTests: request.Scope.SkipTests, Rest: request.Scope.Rest,
	}
	for _, arg := range args {
		file := FileOf(arg)
		header.Tests = append(header.Tests, p.fileName(p.Absolute(file))+arg[len(file):])
	}
	for _, arg := range p.Config.PytestArgs {
		header.Args = append(header.Args, strings.ReplaceAll(p.redactor().Replace(arg), p.Root+"/", ""))
	}
	return header
}

// processFor returns a process that is ready for the job: a kept one to fork from, where that is
// allowed and possible, or else a fresh one.
func (p *Project) processFor(ctx context.Context, request Request, args []string, work *job) (*process, launch, error) {
	how := launch{Env: request.Env, HashSeed: request.HashSeed, Step: request.Mode == Step}
	if request.Fork && len(args) > 0 {
		var err error
		if how.Args, err = p.locate(request.Collect); err != nil {
			return nil, how, err
		}
		if len(how.Args) == 0 {
			how.Args = FilesOf(args)
		}
		proc := p.kept.take(how)
		if proc == nil {
			if proc, err = p.start(ctx, how, request.Timeout); err != nil {
				return nil, how, err
			}
		}
		if request.Late {
			work.Late, work.Fork = args, proc.listing.Forkable
			return proc, how, nil
		}
		var absent string
		if work.Tests, absent = p.choose(args, proc.listing.Tests); work.Tests != nil {
			work.Fork = proc.listing.Forkable
			return proc, how, nil
		}
		p.kept.put(how, proc)
		// Ids that hold an address or a random value are new in each process, and a fresh one would not find them either.
		if absent != "" && len(request.Collect) > 0 {
			return nil, how, fmt.Errorf("%w %s: its id may differ from run to run", ErrNoSuchTest, absent)
		}
	}
	how.Args = args
	proc, err := p.start(ctx, how, request.Timeout)
	if err != nil {
		return nil, how, err
	}
	if err := p.listingError(args, proc.listing); err != nil && !p.continuesOnErrors(proc) {
		proc.kill()
		return nil, how, err
	}
	return proc, how, nil
}

func (p *Project) continuesOnErrors(proc *process) bool {
	return len(proc.listing.Tests) > 0 && slices.Contains(p.Config.PytestArgs, "--continue-on-collection-errors")
}
