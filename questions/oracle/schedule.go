package oracle

import (
	"context"
	"strings"

	"golang.org/x/sync/semaphore"

	"github.com/fluxtrace/fluxtrace/collector"
)

// schedule decides when a run may start. A kept process forks for one run at a time, and starting
// another costs as much as dozens of forks. So each kind of process gets a share of the workers that
// matches its share of the runs, and a run waits for that while other kinds use the cores.
type schedule struct {
	workers int
	room    *semaphore.Weighted
	shares  map[string]chan struct{} // by processKey; not written once runs have begun
}

func newSchedule(workers int) *schedule {
	return &schedule{workers: workers, room: semaphore.NewWeighted(int64(workers)), shares: map[string]chan struct{}{}}
}

func processKey(request collector.Request) string {
	return request.HashSeed + "\n" + strings.Join(collector.FilesOf(request.Tests), "\n")
}

// expect deals the workers to the processes that the requests will be forked from.
func (s *schedule) expect(requests []collector.Request) {
	runs := map[string]int{}
	for _, request := range requests {
		if request.Fork {
			runs[processKey(request)]++
		}
	}
	for key, count := range runs {
		s.shares[key] = make(chan struct{}, (s.workers*count-1)/len(requests)+1)
	}
}

// enter waits until a run may start, and returns the function that makes room again. Every run ends
// when its context does, so the waits end too.
func (s *schedule) enter(request collector.Request) (leave func()) {
	share := s.shares[processKey(request)]
	if share == nil || !request.Fork {
		return s.reserve(1)
	}
	share <- struct{}{}
	release := s.reserve(1)
	return func() {
		release()
		<-share
	}
}

// enterAlone is enter for a run that no other may run beside.
func (s *schedule) enterAlone(collector.Request) (leave func()) { return s.reserve(s.workers) }

func (s *schedule) reserve(runs int) (release func()) {
	_ = s.room.Acquire(context.Background(), int64(runs))
	return func() { s.room.Release(int64(runs)) }
}
