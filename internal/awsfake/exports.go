package awsfake

import "slices"

type export struct{ Name, Value, ExportingStackId string }

// checkExports refuses outputs that take another stack's export, or that
// change or drop one that is in use.
func (st *stack) checkExports(outputs []output) error {
	rg := st.region
	for _, o := range outputs {
		if owner, taken := rg.exports[o.ExportName]; taken && owner.ExportingStackId != st.id {
			return invalid("Export with name %s is already exported by stack %s", o.ExportName, nameIn(owner.ExportingStackId))
		}
	}
	for _, old := range st.outputs {
		i := slices.IndexFunc(outputs, func(o output) bool { return o.ExportName == old.ExportName })
		if old.ExportName == "" || i >= 0 && outputs[i].OutputValue == old.OutputValue {
			continue
		}
		verb := "updated"
		if i < 0 {
			verb = "deleted"
		}
		for _, other := range rg.stacks {
			if slices.Contains(other.imports, old.ExportName) {
				return invalid("Export %s cannot be %s as it is in use by %s", old.ExportName, verb, other.name)
			}
		}
	}
	return nil
}

func (st *stack) setOutputs(outputs []output) {
	for _, o := range st.outputs {
		delete(st.region.exports, o.ExportName)
	}
	st.outputs = outputs
	for _, o := range outputs {
		if o.ExportName != "" {
			st.region.exports[o.ExportName] = export{o.ExportName, o.OutputValue, st.id}
		}
	}
}

func (rg *region) listExports(q *request) error {
	names, next := page(rg.server, q, sortedKeys(rg.exports))
	result := struct {
		Exports   []export `xml:"Exports>member"`
		NextToken string   `xml:",omitempty"`
	}{NextToken: next}
	for _, name := range names {
		result.Exports = append(result.Exports, rg.exports[name])
	}
	return q.replyXML(result)
}
