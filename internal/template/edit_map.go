package template

import (
	"bytes"
	"slices"
	"strings"
)

// mapEntry is a key and value as written. Its span runs over both.
type mapEntry struct {
	Span
	name        string
	key, value  *Node
	merge, gone bool
}

func (w *rewriter) entries(n *Node, wanted map[string]*Node) []mapEntry {
	var all []mapEntry
	for pair := range slices.Chunk(n.written, 2) {
		key, value := pair[0], pair[1]
		e := mapEntry{Span: Span{key.Span.Start, value.Span.End}, name: key.Text, key: key, value: value}
		if key.Kind == Null {
			_, start := w.properties(key)
			e.name = string(w.body[start:key.Span.End])
		}
		if mark, _ := w.indentBefore(e.Start); mark > n.Span.Start && w.at(mark-1) == '?' {
			e.Start = mark - 1
		}
		if value.Span.Start == value.Span.End {
			e.End = key.Span.End
			if colon := w.nextToken(e.End); w.at(colon) == ':' {
				e.End = colon + 1
			}
		}
		e.merge = key.Style == Plain && e.name == "<<"
		e.gone = !e.merge && wanted[e.name] == nil
		all = append(all, e)
	}
	return all
}

func (w *rewriter) syncMap(n, want *Node) bool {
	wanted := want.valuesByKey()
	entries := w.entries(n, wanted)
	last := len(entries) - 1 // the last entry that stays
	for last >= 0 && entries[last].gone {
		last--
	}
	if last < 0 {
		return len(entries) == 0 && len(wanted) == 0
	}
	// The map in [key: value] has no brackets to hold another entry.
	if n.Style == Flow && n.Span.End == entries[len(entries)-1].value.Span.End && (len(wanted) != 1 || entries[0].merge) && !sameValue(n, want) {
		return false
	}
	given := w.syncEntries(n, entries, wanted)
	added := slices.DeleteFunc(slices.Clone(want.Fields), func(f Field) bool { return sameValue(given[f.Key], f.Value) })
	if n.Style == Flow {
		w.addFlow(entries[last], added)
		w.deleteFlow(entries, last)
	} else {
		w.addBlock(entries[last], added)
		w.deleteBlock(entries)
	}
	return true
}

// syncEntries returns what the entries that stay now give for each key.
func (w *rewriter) syncEntries(n *Node, entries []mapEntry, wanted map[string]*Node) map[string]*Node {
	indent := -1
	if n.Style == Block {
		indent = w.column(entries[0].Start)
	}
	had, given := n.valuesByKey(), map[string]*Node{}
	for _, e := range entries {
		if e.gone {
			w.lose(e.key)
			w.lose(e.value)
			continue
		}
		w.sync(e.key, e.key, -1)
		want := e.value // a duplicate that lost keeps its value
		if e.merge {
			want = w.mergeSource(e.value, had, wanted)
			merged, _ := mergedFields(Field{Value: want}) // mergeSource gives only mappings
			for _, f := range merged {
				if given[f.Key] == nil {
					given[f.Key] = f.Value
				}
			}
		} else if had[e.name] == e.value {
			want = wanted[e.name]
			given[e.name] = want
		}
		w.syncValue(e, want, indent)
	}
	return given
}

func (w *rewriter) syncValue(e mapEntry, want *Node, indent int) {
	switch {
	case e.value.Span.Start < e.value.Span.End || want.Kind == Null:
		w.sync(e.value, want, indent)
	case e.End == e.key.Span.End: // as in {key}
		w.put(e.End, e.End, ": "+w.flow(want, true))
	default:
		w.put(e.End, e.End, " "+w.flow(want, true))
	}
}

// mergeSource decides what the value of << is to mean. An alias follows its
// anchor, since a key beside it can override a value; but none can delete one.
func (w *rewriter) mergeSource(n *Node, had, wanted map[string]*Node) *Node {
	if n.Style == Alias {
		if now := w.anchors[n.target.Anchor]; now != nil {
			if _, err := mergedFields(Field{Value: now}); err == nil {
				return withoutDeleted(now, wanted)
			}
		}
		return withoutDeleted(n, wanted)
	}
	source := withoutDeleted(n, wanted)
	for i, item := range n.Items {
		source.Items[i] = w.mergeSource(item, had, wanted)
		if source.Items[i].Kind != Map {
			source.Items[i] = withoutDeleted(item, wanted)
		}
	}
	for i, f := range source.Fields {
		if had[f.Key] == f.Value {
			source.Fields[i].Value = wanted[f.Key]
		}
	}
	return source
}

func withoutDeleted(n *Node, wanted map[string]*Node) *Node {
	rest := nodeCopies{}.own(n)
	rest.Fields = slices.DeleteFunc(rest.Fields, func(f Field) bool { return wanted[f.Key] == nil })
	for i, item := range rest.Items {
		rest.Items[i] = withoutDeleted(item, wanted)
	}
	return rest
}

func (w *rewriter) addFlow(last mapEntry, added []Field) {
	for _, f := range added {
		separator := ", "
		if start, alone := w.indentBefore(last.Start); alone {
			separator = "," + w.newline(last.Start) + string(w.body[start:last.Start])
		}
		w.put(last.End, last.End, separator+quoteText(f.Key)+": "+w.flow(f.Value, false))
	}
}

func (w *rewriter) addBlock(last mapEntry, added []Field) {
	for _, f := range added {
		entry := blockKey(f.Key) + ": " + w.flow(f.Value, false)
		newline, indent := w.newline(last.Start), strings.Repeat(" ", w.column(last.Start))
		switch next := w.nextLine(last.End); {
		case w.lastHeader(last.value) != "": // the white space after it can be part of its value
			w.put(last.Start, last.Start, entry+newline+indent)
		case next == w.until(last.End, isBreak):
			w.put(next, next, newline+indent+entry)
		default:
			w.put(next, next, indent+entry+newline)
		}
	}
}

func (w *rewriter) deleteFlow(entries []mapEntry, last int) {
	for _, e := range entries {
		if !e.gone {
			continue
		}
		switch comma := w.nextToken(e.End); {
		case w.at(comma) != ',':
			w.deleteComma(w.nextToken(entries[last].End))
		case comma == w.skipSpaces(e.End):
			e.End = w.pastComma(comma)
		default:
			w.deleteComma(comma)
		}
		if start, alone := w.indentBefore(e.Start); alone && isBreak(rune(w.at(w.skipSpaces(e.End)))) {
			e.Span = Span{start, w.nextLine(e.End)}
		}
		w.put(e.Start, e.End, "")
	}
}

func (w *rewriter) deleteComma(pos int) { w.put(pos, w.pastComma(pos), "") }

// pastComma skips the spaces after a comma too, unless a comment needs them.
func (w *rewriter) pastComma(pos int) int {
	if end := w.skipSpaces(pos + 1); w.at(end) != '#' {
		return end
	}
	return pos + 1
}

func (w *rewriter) deleteBlock(entries []mapEntry) {
	header := "" // of a block scalar just above
	for _, e := range entries {
		if !e.gone {
			header = w.lastHeader(e.value)
			continue
		}
		start, alone := w.indentBefore(e.Start)
		switch {
		case !alone: // after "- "
			w.put(e.Start, w.until(e.End, isBreak), "")
		case header != "" || w.lastHeader(e.value) != "":
			w.put(start, w.pastScalarLines(w.nextLine(e.End), e.Start-start, strings.Contains(header, "+")), "")
		default:
			w.put(start, w.nextLine(e.End), "")
		}
	}
}

// pastScalarLines skips the comments and blank lines that a block scalar above
// would take as its text. One that keeps its final breaks takes empty lines too.
func (w *rewriter) pastScalarLines(pos, indent int, keeps bool) int {
	for line := pos; line < w.nextLine(line); line = w.nextLine(line) {
		text := w.body[line:w.until(line, isBreak)]
		rest := bytes.TrimLeft(text, " \t")
		deeper := len(text)-len(rest) > indent
		if len(rest) > 0 && (rest[0] != '#' || !deeper) {
			break
		}
		if deeper || keeps {
			pos = w.nextLine(line)
		}
	}
	return pos
}
