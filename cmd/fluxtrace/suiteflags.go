package main

import (
	"github.com/spf13/cobra"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// suiteFlags are the flags of a command that takes a benchmark folder.
type suiteFlags struct {
	repos, pythons []string
	config         collector.Config // the base for Suite.Project
}

// addSource adds the flags of a command that only reads the repositories' source.
func (f *suiteFlags) addSource(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.repos, "repo", nil, "where a repository is now, as `[NAME=]DIR` (default: where it was harvested)")
}

// addRun adds the flags of a command that runs the repositories' tests.
func (f *suiteFlags) addRun(cmd *cobra.Command) {
	f.addSource(cmd)
	cmd.Flags().StringArrayVar(&f.pythons, "python", nil, "a repository's interpreter, as `[NAME=]PATH` (default: the one it was harvested with)")
	addProcessFlags(cmd, &f.config)
}

// open reads the benchmark, with its repositories where the flags put them. output is where the command writes.
func (f *suiteFlags) open(dir, output string) (*suite.Suite, error) {
	s, err := suite.Open(dir)
	if err != nil {
		return nil, err
	}
	if err := s.Relocate(f.repos, f.pythons); err != nil {
		return nil, usageError{err}
	}
	return s, suite.CheckApart(output, s.Dir)
}

func addShardFlag(cmd *cobra.Command, shard *suite.Shard) {
	cmd.Flags().Var(shard, "shard", "do only part I of N, from 0; fluxtrace merge joins the parts")
}

func addJobsFlag(cmd *cobra.Command, jobs *int) {
	cmd.Flags().IntVarP(jobs, "jobs", "j", 0, "runs at a time (default: the number of cores)")
}
