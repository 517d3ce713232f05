package main

import (
	"flag"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/restack/restack/internal/awsfake"
)

// TestMain puts this binary on the PATH as restack.
func TestMain(m *testing.M) {
	// The tests mostly wait, so one for each core is too few. -parallel still overrides this.
	testing.Init()
	if err := flag.Set("test.parallel", "12"); err != nil {
		panic(err)
	}
	testscript.Main(m, map[string]func(){"restack": main})
}

// TestScripts runs testdata/script, each against its own AWS. The commands are in commands_test.go.
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/script", Setup: setUp, Cmds: commands, RequireUniqueNames: true})
}

// world is what one script runs against.
type world struct {
	aws *awsfake.Server
	web *website
}

type worldKey struct{}

func worldOf(ts *testscript.TestScript) *world { return ts.Value(worldKey{}).(*world) }

// fastExit spares each process the second that the race detector sleeps before it exits.
const fastExit = "GORACE=atexit_sleep_ms=0"

// setUp starts the servers, and gives every script the files of testdata/common.
func setUp(env *testscript.Env) error {
	w := &world{aws: awsfake.New(awsfake.Options{OperationTime: time.Millisecond}), web: &website{}}
	aws, web := httptest.NewServer(w.aws), httptest.NewServer(w.web)
	env.Defer(aws.Close)
	env.Defer(web.Close)
	env.Values[worldKey{}] = w
	for _, pair := range append(w.aws.Env(aws.URL), "WEB="+web.URL, "ACCOUNT="+awsfake.DefaultAccount, fastExit) {
		key, value, _ := strings.Cut(pair, "=")
		env.Setenv(key, value)
	}
	return os.CopyFS(env.WorkDir, os.DirFS("testdata/common"))
}
