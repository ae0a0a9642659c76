// Package render prints a trace in the formats of `fluxtrace show`.
package render
