package main

import (
	"os"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory but delays the next collection. The small heap of
// a pipeline with few keys would otherwise be collected hundreds of times a second, and a GOGC high
// enough to prevent that would multiply the memory of one with many keys.
var ballast [80][]byte

// configureGC applies the collector settings of docs/performance.md, unless the user has set any.
func configureGC() {
	if os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	// Models hold few pointers, so collecting twice as often is cheap and saves a quarter of the memory.
	debug.SetGCPercent(50)
	// It is in pieces because Go clears all of an allocation that overlaps a page used before.
	for i := range ballast {
		ballast[i] = make([]byte, 1<<20)
	}
}
