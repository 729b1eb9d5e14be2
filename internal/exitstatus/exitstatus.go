// Package exitstatus lets a component make the process exit with a non-zero status. Benthos only
// logs the errors of Close and of scanners, and gives a component no access to its CLI, so the
// state here is global, as the exit status is.
package exitstatus

import "sync/atomic"

var firstFailure atomic.Pointer[error]

// Fail records that data was lost. The pipeline keeps running; when it ends, the process prints the
// first such error and exits with status 1. A nil err is ignored.
func Fail(err error) {
	if err != nil {
		firstFailure.CompareAndSwap(nil, &err)
	}
}

// TakeError returns and clears the first error passed to Fail. It returns nil if there is none.
func TakeError() error {
	if err := firstFailure.Swap(nil); err != nil {
		return *err
	}
	return nil
}
