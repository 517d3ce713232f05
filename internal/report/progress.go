package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"

	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

const (
	// crowd is the number of operations past which only failed stack events are shown.
	crowd = 8
	// bigTransfer is the size from which a download shows progress.
	bigTransfer = 4 << 20
)

// Progress prints events as they happen. It is safe for concurrent use.
type Progress struct {
	mu      sync.Mutex
	out     *Stream
	started int
	// drawn is when the terminal's last line, which is overwritten, was printed.
	drawn time.Time
}

// NewProgress returns a Progress that prints to out.
func NewProgress(out *Stream) *Progress { return &Progress{out: out} }

// Event prints one line.
func (p *Progress) Event(e reconcile.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parts := []string{Clean(e.Address) + ":"}
	switch {
	case e.Action != "":
		p.started++
		parts = append(parts, strings.TrimSuffix(string(e.Action), "e")+"ing")
		if e.Message != "" {
			e.Message = "(" + e.Message + ")"
		}
	case e.Status != "":
		if p.started > crowd && !strings.HasSuffix(e.Status, "_FAILED") {
			return
		}
		parts = append(parts, Clean(e.Resource), p.out.paint(statusColour(e.Status), e.Status))
	}
	if e.Message != "" {
		parts = append(parts, Clean(e.Message))
	}
	if p.out.terminal {
		parts[0] = p.out.paint(color.Faint, time.Now().Format(time.TimeOnly)) + " " + parts[0]
	}
	p.erase()
	p.out.Line(parts...)
}

func statusColour(status string) color.Attribute {
	switch {
	case strings.HasSuffix(status, "_FAILED"), strings.Contains(status, "ROLLBACK"):
		return color.FgRed
	case strings.HasSuffix(status, "_COMPLETE"):
		return color.FgGreen
	}
	return color.FgYellow
}

// Transfer shows, on a terminal only, how far a large download has come.
func (p *Progress) Transfer(loc trigger.Location, done, total int64) {
	if !p.out.terminal || max(done, total) < bigTransfer {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if done == total {
		p.erase()
	} else if time.Since(p.drawn) > 100*time.Millisecond {
		p.erase()
		amount := fmt.Sprintf("%d MB", done/1e6)
		if total > 0 {
			amount += fmt.Sprintf(" of %d MB", total/1e6)
		}
		// With wrapping off, a long line stays one line and can be erased.
		_, _ = io.WriteString(p.out, "\x1b[?7l"+amount+" "+Clean(loc.String())+"\x1b[?7h") // kept for Err
		p.drawn = time.Now()
	}
}

// Close leaves the terminal ready for the results.
func (p *Progress) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.erase()
}

func (p *Progress) erase() {
	if !p.drawn.IsZero() {
		_, _ = io.WriteString(p.out, "\r\x1b[K") // kept for Err
		p.drawn = time.Time{}
	}
}
