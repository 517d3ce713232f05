package bundle

import "slices"

// Types lists the resource types of the template and all that it pulls in.
// known is false if there may be others.
func (b *Bundle) Types() (types []string, known bool) {
	known = true
	for it := range b.root.all() {
		types = append(types, it.summary.Types...)
		if it.isTemplate() && (!it.tracked || it.summary.OpenTypes) {
			known = false
		}
	}
	slices.Sort(types)
	return slices.Compact(types), known
}
