package report

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/fatih/color"

	"github.com/restack/restack/internal/addr"
	"github.com/restack/restack/reconcile"
	"github.com/restack/restack/trigger"
)

const (
	// crowd is the number of operations past which events are summed up.
	crowd = 8
	// redraw is the least time between updates of a download, and heartbeat between sums in a log.
	redraw    = 100 * time.Millisecond
	heartbeat = 10 * time.Second
	// bigTransfer is the size from which a download shows progress.
	bigTransfer = 4 << 20
)

// Progress prints events as they happen. It is safe for concurrent use.
type Progress struct {
	mu      sync.Mutex
	out     *Stream
	started int
	// troubled holds the instances with a failed event, and shown each block's failures that were printed.
	troubled map[string]bool
	shown    map[failure]bool
	// drawn is when the terminal's last line, which is overwritten, was printed.
	drawn time.Time
	// summed is when a log last got a sum.
	summed time.Time
}

// failure leaves out the message, which on AWS holds an id of its own for each instance.
type failure struct{ block, resource, status string }

// NewProgress returns a Progress that prints to out.
func NewProgress(out *Stream) *Progress {
	return &Progress{out: out, troubled: map[string]bool{}, shown: map[failure]bool{}}
}

// Event prints one line. In a crowd, most events only move a running sum.
func (p *Progress) Event(e reconcile.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if e.Action != "" {
		p.started++
	}
	if notable := p.note(e); notable || p.started <= crowd {
		line := p.word(e)
		if p.out.terminal {
			line = p.out.paint(color.Faint, time.Now().Format(time.TimeOnly)) + " " + line
		}
		p.erase()
		p.out.Line(line)
	}
	if p.started > crowd {
		p.sum(e)
	}
}

// note counts a failure, and reports whether e deserves a line even in a crowd.
func (p *Progress) note(e reconcile.Event) bool {
	if !strings.HasSuffix(e.Status, "_FAILED") {
		return e.Action == "" && e.Status == ""
	}
	block := addr.Block(e.Address)
	f := failure{block, e.Resource, e.Status}
	first := !p.shown[f]
	p.shown[f], p.troubled[e.Address] = true, true
	return first
}

func (p *Progress) word(e reconcile.Event) string {
	parts := []string{Clean(e.Address) + ":"}
	switch {
	case e.Action != "":
		parts = append(parts, strings.TrimSuffix(string(e.Action), "e")+"ing")
		if e.Message != "" {
			e.Message = "(" + e.Message + ")"
		}
	case e.Status != "":
		parts = append(parts, Clean(e.Resource), p.out.paint(statusColour(e.Status), e.Status))
	}
	if e.Message != "" {
		parts = append(parts, Clean(e.Message))
	}
	return strings.Join(parts, " ")
}

func (p *Progress) sum(latest reconcile.Event) {
	text := count(p.started, "operations started")
	if len(p.troubled) > 0 {
		text += ", " + count(len(p.troubled), "with failures")
	}
	switch {
	case p.out.terminal:
		p.draw(text + " | " + p.word(latest)) // every time, since the next event may be minutes away
	case time.Since(p.summed) >= heartbeat:
		p.out.Line(text, "so far")
		p.summed = time.Now()
	}
}

// draw overwrites the terminal's last line. With wrapping off, a long line stays one line and can be erased.
func (p *Progress) draw(line string) {
	p.erase()
	_, _ = io.WriteString(p.out, "\x1b[?7l"+line+"\x1b[?7h") // kept for Err
	p.drawn = time.Now()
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
	} else if time.Since(p.drawn) > redraw {
		amount := fmt.Sprintf("%d MB", done/1e6)
		if total > 0 {
			amount += fmt.Sprintf(" of %d MB", total/1e6)
		}
		p.draw(amount + " " + Clean(loc.String()))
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
