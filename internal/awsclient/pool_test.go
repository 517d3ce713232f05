package awsclient_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/time/rate"

	"github.com/restack/restack/internal/awsclient"
)

// inProcess answers without a socket, so that it works under synctest.
type inProcess http.HandlerFunc

func (h inProcess) Do(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	h(w, r)
	return w.Result(), nil
}

func poolOn(h http.HandlerFunc, onCall func(awsclient.Call)) *awsclient.Pool {
	return awsclient.NewPool(awsclient.Options{Region: "us-east-1", OnCall: onCall, Base: &aws.Config{
		BaseEndpoint: aws.String("http://127.0.0.1:1"),
		Credentials:  credentials.NewStaticCredentialsProvider("KEY", "secret", ""),
		HTTPClient:   inProcess(h),
	}})
}

func succeed(w http.ResponseWriter, r *http.Request) {
	account := "111111111111"
	if strings.Contains(r.Header.Get("Authorization"), "=OTHER/") {
		account = "999999999999"
	}
	_, _ = fmt.Fprintf(w, `<%[1]sResponse><%[1]sResult><Account>%s</Account><Credentials><AccessKeyId>ROLE</AccessKeyId>
<SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>%s</Expiration></Credentials>
</%[1]sResult></%[1]sResponse>`, r.FormValue("Action"), account, time.Now().Add(time.Hour).UTC().Format(time.RFC3339))
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = io.WriteString(w, "<ErrorResponse><Error><Code>"+code+"</Code><Message>no</Message></Error></ErrorResponse>")
}

func session(t *testing.T, p *awsclient.Pool, id awsclient.Identity) *awsclient.Session {
	t.Helper()
	s, err := p.Session(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func describe(t *testing.T, s *awsclient.Session) error {
	_, err := s.CloudFormation.DescribeStacks(t.Context(), &cloudformation.DescribeStacksInput{})
	return awsclient.Explain(err)
}

// isolate points the SDK's chain at h, and returns its credentials file's path.
func isolate(t *testing.T, h http.HandlerFunc) string {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "") // restores it afterwards
			if err := os.Unsetenv(name); err != nil {
				t.Fatal(err)
			}
		}
	}
	file := filepath.Join(t.TempDir(), "credentials")
	t.Setenv("AWS_ENDPOINT_URL", server.URL)
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", file+".none")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	return file
}

func writeKey(t *testing.T, file, key string) {
	if err := os.WriteFile(file, []byte("[default]\naws_access_key_id="+key+"\naws_secret_access_key=s\n"), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestSetupErrorsSayWhatToSet(t *testing.T) {
	isolate(t, succeed)
	for want, id := range map[string]awsclient.Identity{
		"AWS_REGION":            {},
		"AWS_ACCESS_KEY_ID":     {Region: "us-east-1"},
		`"nope" does not exist`: {Region: "us-east-1", Profile: "nope"},
		"not a role's ARN":      {Region: "us-east-1", RoleARN: "deployer"},
		"not an AWS region":     {Region: "US East"},
	} {
		_, err := awsclient.NewPool(awsclient.Options{}).Session(t.Context(), id)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Count(err.Error(), "\n") != 1 {
			t.Errorf("%+v: got %v, want two lines with %s", id, err, want)
		}
	}
}

func TestRewrittenCredentialsAreReloaded(t *testing.T) {
	for key, want := range map[string]string{"NEW": "<nil>", "OLD": "have expired", "OTHER": "now for account 999999999999"} {
		t.Run(key, func(t *testing.T) {
			var expired atomic.Bool
			file := isolate(t, func(w http.ResponseWriter, r *http.Request) {
				if expired.Load() && strings.Contains(r.Header.Get("Authorization"), "=OLD/") {
					refuse(w, 403, "ExpiredToken")
					return
				}
				succeed(w, r)
			})
			writeKey(t, file, "OLD")
			s := session(t, awsclient.NewPool(awsclient.Options{}), awsclient.Identity{Region: "eu-west-1"})
			expired.Store(true)
			writeKey(t, file, key)
			if got := fmt.Sprint(describe(t, s)); !strings.Contains(got, want) || strings.Contains(got, "operation error") {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestUnreachableEndpoint(t *testing.T) {
	writeKey(t, isolate(t, succeed), "KEY")
	closed := httptest.NewServer(http.NotFoundHandler())
	closed.Close()
	t.Setenv("AWS_ENDPOINT_URL", closed.URL)
	calls := 0
	p := awsclient.NewPool(awsclient.Options{Region: "us-east-1", OnCall: func(awsclient.Call) { calls++ }})
	_, err := p.Session(t.Context(), awsclient.Identity{})
	if calls != 3 || !strings.Contains(fmt.Sprint(err), "refused\nThe AWS endpoint cannot be reached") {
		t.Errorf("%d calls, %v", calls, err)
	}
}

func TestOneIdentityCallForAllCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		p := poolOn(func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			time.Sleep(time.Second)
			succeed(w, r)
		}, nil)
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		if _, err := p.Session(impatient, awsclient.Identity{}); !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		var wg sync.WaitGroup
		for i := range 1000 {
			wg.Go(func() {
				s, err := p.Session(t.Context(), awsclient.Identity{Region: fmt.Sprint("eu-west-", i%3)})
				if err != nil || s.Account != "111111111111" {
					t.Error(s, err)
				}
			})
		}
		wg.Wait()
		if calls.Load() != 1 {
			t.Errorf("%d calls", calls.Load())
		}
	})
}

func TestRoleIsSharedAndRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := map[string]int{}
		p := poolOn(succeed, func(c awsclient.Call) { calls[c.Operation]++ })
		for round := 1; round <= 2; round++ {
			for _, region := range []string{"us-east-1", "eu-west-1"} {
				s := session(t, p, awsclient.Identity{Region: region, RoleARN: "arn:aws:iam::222222222222:role/r"})
				if err := describe(t, s); err != nil || s.Account != "222222222222" {
					t.Fatal(s.Account, err)
				}
			}
			if calls["AssumeRole"] != round || calls["GetCallerIdentity"] != 0 {
				t.Fatal(calls)
			}
			time.Sleep(time.Hour)
		}
	})
}

func TestRetriesAndWording(t *testing.T) {
	for _, tc := range []struct {
		code             string
		status, attempts int
	}{{"Throttling", 400, 30}, {"InternalFailure", 500, 10}, {"LimitExceededException", 400, 1}, {"ValidationError", 400, 1}} {
		synctest.Test(t, func(t *testing.T) {
			attempts := 0
			err := describe(t, session(t, poolOn(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("Action") == "GetCallerIdentity" {
					succeed(w, r)
					return
				}
				attempts++
				refuse(w, tc.status, tc.code)
			}, nil), awsclient.Identity{}))
			if attempts != tc.attempts || awsclient.Explain(err).Error() != "DescribeStacks: "+tc.code+": no" ||
				awsclient.Code(err) != tc.code || awsclient.StatusCode(err) != tc.status {
				t.Errorf("%s: %d attempts, %v", tc.code, attempts, err)
			}
		})
	}
}

func TestManyUpdatesAgainstALimit(t *testing.T) {
	for _, perSecond := range []float64{0.5, 1, 2} {
		synctest.Test(t, func(t *testing.T) {
			limit := rate.NewLimiter(rate.Limit(perSecond), 3)
			s := session(t, poolOn(func(w http.ResponseWriter, r *http.Request) {
				if r.FormValue("Action") == "UpdateStack" && !limit.Allow() {
					refuse(w, 400, "Throttling")
					return
				}
				succeed(w, r)
			}, nil), awsclient.Identity{})
			start := time.Now()
			var wg sync.WaitGroup
			for range 200 {
				wg.Go(func() {
					if _, err := s.CloudFormation.UpdateStack(t.Context(), &cloudformation.UpdateStackInput{StackName: aws.String("a")}); err != nil {
						t.Error(err)
					}
				})
			}
			wg.Wait()
			took, least := time.Since(start).Seconds(), 200/perSecond
			t.Logf("took %.0fs; the least is %.0fs", took, least)
			if took > least*1.25 {
				t.Fail()
			}
		})
	}
}

func TestPresigningIsNoCall(t *testing.T) {
	p := poolOn(succeed, func(c awsclient.Call) {
		if c.Service == "S3" {
			t.Errorf("reported %v", c)
		}
	})
	presigner := s3.NewPresignClient(session(t, p, awsclient.Identity{}).S3)
	req, err := presigner.PresignPutObject(t.Context(), &s3.PutObjectInput{Bucket: aws.String("bucket"), Key: aws.String("k")})
	if err != nil || !strings.HasPrefix(req.URL, "http://127.0.0.1:1/bucket/k?") {
		t.Error(req, err)
	}
}
