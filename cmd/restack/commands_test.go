package main

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/restack/restack/internal/awsfake"
)

type script = testscript.TestScript

var commands = map[string]func(*script, bool, []string){
	"exits":    command("CODE PROGRAM [ARG...]", 2, exits),
	"json":     command("FILE PATH REGEXP", 3, checkJSON),
	"put":      command("BUCKET/KEY FILE", 2, put),
	"bucket":   command("NAME SETTINGS_AS_JSON", 2, bucket),
	"serve":    command("/PATH FILE [STATUS]", 2, serve),
	"restless": command("/PATH FILE STACK", 3, restless),
	"pad":      command("FILE BYTES", 2, pad),
	"calls":    command("ACTION|writes|all COUNT", 2, calls),
	"reset":    command("", 0, func(ts *script, _ []string) { worldOf(ts).aws.ResetCalls() }),
	"outside":  command("create|update|delete STACK [FILE [K=V...]]", 2, outside),
	"stack":    command("NAME PATH REGEXP", 3, checkStack),
	"nostack":  command("NAME", 1, noStack),
	"nowhere":  command("TEXT DIRECTORY", 2, nowhere),
	"setenv":   command("NAME FILE", 2, func(ts *script, args []string) { ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(args[1]))) }),
	"replace":  command("FILE OLD NEW", 3, replace),
	"function": command("vault|silent", 1, setFunction),
}

func command(usage string, least int, run func(*script, []string)) func(*script, bool, []string) {
	return func(ts *script, negated bool, args []string) {
		if negated || len(args) < least {
			ts.Fatalf("takes no ! and these arguments: %s", usage)
		}
		run(ts, args)
	}
}

func number(ts *script, text string) int {
	n, err := strconv.Atoi(text)
	ts.Check(err)
	return n
}

// exits runs a program, which must end with exactly this code.
func exits(ts *script, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if code != number(ts, args[0]) {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func checkJSON(ts *script, args []string) {
	matchJSON(ts, []byte(ts.ReadFile(args[0])), args[1], args[2])
}

// matchJSON follows a path such as resources.0.name or resources.length; a dot is the whole.
// The pattern must match all of the value: a string's text, or else compact JSON.
func matchJSON(ts *script, doc json.RawMessage, path, pattern string) {
	for _, step := range strings.FieldsFunc(path, func(r rune) bool { return r == '.' }) {
		var list []json.RawMessage
		var fields map[string]json.RawMessage
		if json.Unmarshal(doc, &list) == nil && list != nil {
			fields = map[string]json.RawMessage{"length": json.RawMessage(strconv.Itoa(len(list)))}
			for i, item := range list {
				fields[strconv.Itoa(i)] = item
			}
		} else {
			ts.Check(json.Unmarshal(doc, &fields))
		}
		if fields[step] == nil {
			ts.Fatalf("no %s in %s", step, doc)
		}
		doc = fields[step]
	}
	var compact bytes.Buffer
	ts.Check(json.Compact(&compact, doc))
	text := compact.String()
	if text[0] == '"' {
		ts.Check(json.Unmarshal(doc, &text))
	}
	if !regexp.MustCompile(`(?s)^(?:` + pattern + `)$`).MatchString(text) {
		ts.Fatalf("%s is %s, want %s", path, text, pattern)
	}
}

func put(ts *script, args []string) {
	name, key, _ := strings.Cut(args[0], "/")
	worldOf(ts).aws.PutObject(name, key, []byte(ts.ReadFile(args[1])))
}

func bucket(ts *script, args []string) {
	var settings awsfake.Bucket
	ts.Check(json.Unmarshal([]byte(args[1]), &settings))
	worldOf(ts).aws.CreateBucket(args[0], settings)
}

// website is the server at $WEB.
type website struct{ pages sync.Map }

type page struct {
	status int
	body   string
	// edition, if set, gives what stands in place of v1.
	edition func() string
}

func (s *website) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p := page{status: http.StatusNotFound}
	if found, ok := s.pages.Load(r.URL.Path); ok {
		p = found.(page)
	}
	if p.edition != nil {
		p.body = strings.ReplaceAll(p.body, "v1", p.edition())
	}
	w.WriteHeader(p.status)
	_, _ = w.Write([]byte(p.body)) // the client may hang up on a body that is too large
}

func serve(ts *script, args []string) {
	p := page{status: http.StatusOK, body: ts.ReadFile(args[1])}
	if len(args) > 2 {
		p.status = number(ts, args[2])
	}
	worldOf(ts).web.pages.Store(args[0], p)
}

// restless serves a file that changes during each operation on a stack.
func restless(ts *script, args []string) {
	w := worldOf(ts)
	edition := func() string { return "edition" + strconv.Itoa(len(w.aws.Operations(args[2]))) }
	w.web.pages.Store(args[0], page{http.StatusOK, ts.ReadFile(args[1]), edition})
}

// pad adds a YAML comment of that many bytes to a file.
func pad(ts *script, args []string) {
	text := ts.ReadFile(args[0]) + strings.Repeat("#", number(ts, args[1]))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// calls counts the requests to AWS since the last reset.
func calls(ts *script, args []string) {
	var seen []string
	for _, c := range worldOf(ts).aws.Calls() {
		if args[0] == c.Action || args[0] == "all" || args[0] == "writes" && c.IsWrite() {
			seen = append(seen, c.Action+" "+c.Stack+c.Key)
		}
	}
	if len(seen) != number(ts, args[1]) {
		ts.Fatalf("%d calls, want %s: %q", len(seen), args[1], seen)
	}
}

// outside changes a stack as someone else would, and waits for the end.
func outside(ts *script, args []string) {
	aws, in := worldOf(ts).aws, awsfake.StackInput{Name: args[1], Parameters: map[string]string{}}
	if len(args) > 2 {
		in.Template = ts.ReadFile(args[2])
		for _, pair := range args[3:] {
			key, value, _ := strings.Cut(pair, "=")
			in.Parameters[key] = value
		}
	}
	switch args[0] {
	case "create":
		ts.Check(aws.CreateStack(in))
	case "update":
		ts.Check(aws.UpdateStack(in))
	case "delete":
		ts.Check(aws.DeleteStack(in.Name))
	default:
		ts.Fatalf("cannot %s a stack", args[0])
	}
	aws.Wait()
}

// checkStack is json on an awsfake.Stack. The name may be REGION/NAME.
func checkStack(ts *script, args []string) {
	region, name := filepath.Split(args[0])
	stack, ok := worldOf(ts).aws.In("", strings.TrimSuffix(region, "/")).Stack(name)
	if !ok {
		ts.Fatalf("no stack %s", args[0])
	}
	doc, err := json.Marshal(stack)
	ts.Check(err)
	matchJSON(ts, doc, args[1], args[2])
}

func noStack(ts *script, args []string) {
	if stack, ok := worldOf(ts).aws.Stack(args[0]); ok {
		ts.Fatalf("%s exists, and is %s", args[0], stack.Status)
	}
}

// nowhere fails if a file below the directory, or the last output, holds the text, bare or in base64.
func nowhere(ts *script, args []string) {
	forms := []string{args[0]}
	for shift := range 3 {
		whole := args[0][shift:]
		forms = append(forms, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
	}
	files := []string{"stdout", "stderr"}
	ts.Check(filepath.WalkDir(ts.MkAbs(args[1]), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files = append(files, path)
		}
		return err
	}))
	for _, file := range files {
		for _, form := range forms {
			if strings.Contains(ts.ReadFile(file), form) {
				ts.Fatalf("%s holds %s", file, form)
			}
		}
	}
}

// replace edits a file, which must hold the old text.
func replace(ts *script, args []string) {
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("no %s in %s", args[1], args[0])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}
