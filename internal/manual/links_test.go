package manual

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestLinksResolve(t *testing.T) {
	for _, p := range pages(t) {
		for _, link := range p.links {
			to, err := url.Parse(link)
			must(t, err)
			if to.IsAbs() {
				continue
			}
			target := p.path
			if to.Path != "" {
				target = filepath.Join(filepath.Dir(p.path), to.Path)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", p.path, link, err)
			} else if to.Fragment != "" && !readPage(t, target).anchors[to.Fragment] {
				t.Errorf("%s links to %s, but there is no such heading", p.path, link)
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for _, p := range all[1:] {
		if link := "docs/" + filepath.Base(p.path); !slices.Contains(all[0].links, link) {
			t.Errorf("the README has no link to %s", link)
		}
	}
}
