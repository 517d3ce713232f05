// Package e2e runs the built binary against moto, an AWS emulator that shares
// no code or assumptions with this project. Its tests need the build tag e2e:
//
//	make e2e TESTFLAGS='-v -run TestName'
//
// A test starts with newWorld, which runs it in parallel and gives it a
// directory, a bucket, SDK clients, and a proxy that records only its own
// processes' calls. All tests share one moto, so take names from world.name.
//
//	w := newWorld(t)
//	url := w.upload("app.yaml", template)
//	got := w.run("deploy", w.name("app"), url) // must exit 0; see also try and start
//	got.calls.only("CreateStack")
//
// moto finishes an operation at once, never rolls back and ignores tokens.
// What depends on those is tested against internal/awsfake.
package e2e
