//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"
)

const (
	moduleRoot = "../.."
	account    = "123456789012" // moto's default
	region     = "us-east-1"
	// patience bounds every wait.
	patience = time.Minute
)

// Set once, before any test runs.
var (
	binary  string
	motoURL *url.URL
)

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "e2e:", err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) error {
	server := os.Getenv("MOTO_SERVER")
	if server == "" {
		return errors.New("MOTO_SERVER is not set\nRun make e2e, or set it to the path of moto_server")
	}
	dir, err := os.MkdirTemp("", "restack-e2e-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()

	// Given Docker, moto would run the Lambda code in a vendor's template.
	noDocker := httptest.NewServer(http.NotFoundHandler())
	defer noDocker.Close()

	cmd := exec.Command(server, "-H", "127.0.0.1", "-p", "0")
	cmd.Dir = dir
	cmd.Env = append(isolated(dir), "DOCKER_HOST=tcp://"+noDocker.Listener.Addr().String())
	moto, err := startProcess(cmd)
	if err != nil {
		return err
	}
	defer moto.kill()

	binary = filepath.Join(dir, "restack")
	if out, err := exec.Command("go", "build", "-o", binary, moduleRoot+"/cmd/restack").CombinedOutput(); err != nil {
		return fmt.Errorf("build restack: %w\n%s", err, out)
	}
	address, err := moto.await(regexp.MustCompile(`Running on (http://127\.0\.0\.1:\d+)\s`))
	if err != nil {
		return fmt.Errorf("start moto: %w", err)
	}
	if motoURL, err = url.Parse(address[1]); err != nil {
		return err
	}
	if m.Run() != 0 {
		log := moto.stderr.String()
		return fmt.Errorf("tests failed; moto's log ends:\n%s", log[max(0, len(log)-4000):])
	}
	return nil
}

// isolated is an environment from which no real account can be reached.
func isolated(home string) []string {
	return []string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + home,
		"AWS_ACCESS_KEY_ID=testing",
		"AWS_SECRET_ACCESS_KEY=testing",
		"AWS_REGION=" + region,
		"AWS_EC2_METADATA_DISABLED=true",
	}
}
