package customres

import (
	"encoding/json"
	"testing"
)

func FuzzResponse(f *testing.F) {
	m := message{Type: create, ID: "r", To: instance{provider: provider{Mode: Direct}}}
	f.Add([]byte(`{"Status":"SUCCESS","RequestId":"r","StackId":"s","LogicalResourceId":"`+m.To.logicalID()+`","PhysicalResourceId":"p","NoEcho":"true","Data":{"A":[1]}}`), true)
	f.Add([]byte(`{"Status":"FAILED","Reason":"PUT https://b/k?X-Amz-Signature=0a failed","Data":[]}`), false)
	f.Fuzz(func(t *testing.T, body []byte, direct bool) {
		if m.To.Mode = Invoke; direct {
			m.To.Mode = Direct
		}
		a := m.read(body, "s")
		if a.ok() && (!a.made || direct && (a.id == "" || len(body) > maxResponse)) || len(a.id) > maxID {
			t.Fatalf("%q is taken as %+v", body, a)
		}
		var st state
		st.accept(m, a)
		if _, err := json.Marshal(st.live()); a.ok() && (err != nil || !json.Valid(st.live().State)) {
			t.Fatalf("%q cannot be stored: %v", body, err)
		}
	})
}
