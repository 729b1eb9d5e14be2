package score

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

	"github.com/connect-evidence/connect-evidence/internal/score/report"
)

const (
	progressInterval = 200 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

// progress rewrites one status line on a terminal. A nil progress shows nothing.
type progress struct {
	terminal   io.Writer
	file       *os.File // nil when the input's size is unknown
	size       int64
	lastUpdate time.Time
}

// newProgress returns nil without a terminal, and when the rows themselves go to it.
func newProgress(s streams) *progress {
	if !isTerminal(s.err) || isTerminal(s.out) {
		return nil
	}
	p := &progress{terminal: s.err}
	if file, ok := s.in.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
			p.file, p.size = file, info.Size()
		}
	}
	return p
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p *progress) update(s *summary) {
	if p == nil || time.Since(p.lastUpdate) < progressInterval {
		return
	}
	p.lastUpdate = time.Now()
	percentage := ""
	if p.file != nil {
		if offset, err := p.file.Seek(0, io.SeekCurrent); err == nil {
			percentage = fmt.Sprintf(" %d%%", 100*offset/p.size)
		}
	}
	fmt.Fprintf(p.terminal, "%sScoring%s  rows: %s  alerts: %s", clearLine, percentage, report.FormatCount(s.rowCount), report.FormatCount(s.alertCount))
}

func (p *progress) clear() {
	if p != nil {
		fmt.Fprint(p.terminal, clearLine)
	}
}
