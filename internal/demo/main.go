// Command demo runs a restack binary against the AWS double on loopback, and
// shows each command with its output.
package main

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"time"

	"github.com/restack/restack/internal/awsfake"
)

const (
	stack  = "orders"
	bucket = "vendor"
	key    = "latest.yaml"

	template = `Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: %d
`
)

// A step may upload the template, and then deploys it.
type step struct {
	caption string
	upload  string
	// operations is how many the stack must have had afterwards.
	operations int
}

var steps = []step{
	{"A vendor publishes a template.", fmt.Sprintf(template, 30), 1},
	{"Nothing has changed.", "", 1},
	{"The vendor overwrites the template, at the same URL.", fmt.Sprintf(template, 60), 2},
}

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: demo RESTACK-BINARY")
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, binary string) error {
	binary, err := filepath.Abs(binary)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "restack-demo-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	aws := awsfake.New(awsfake.Options{OperationTime: 300 * time.Millisecond})
	aws.CreateBucket(bucket, awsfake.Bucket{})
	server := httptest.NewServer(aws)
	defer server.Close()

	// Nothing else is inherited, so no setting of the user's can lead to a real account.
	env := append(aws.Env(server.URL), "HOME="+dir, "TERM="+os.Getenv("TERM"), "NO_COLOR="+os.Getenv("NO_COLOR"))
	for _, s := range steps {
		if s.upload != "" {
			aws.PutObject(bucket, key, []byte(s.upload))
		}
		cmd := exec.CommandContext(ctx, binary, "deploy", stack, "s3://"+bucket+"/"+key)
		cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, env, os.Stdout, os.Stdout
		fmt.Printf("\n# %s\n$ restack %s\n", s.caption, strings.Join(cmd.Args[1:], " "))
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("restack: %w", err)
		}
		if got := len(aws.Operations(stack)); got != s.operations {
			return fmt.Errorf("the stack has had %d operations, want %d", got, s.operations)
		}
	}
	return nil
}
