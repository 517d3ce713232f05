package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/restack/restack/internal/awsfake"
)

// The double takes the account from the key. moto accepts any.
var accessKey = awsfake.New(awsfake.Options{}).AccessKey()

// A backend stands in for AWS, and has the bucket.
type backend interface {
	http.Handler
	put(ctx context.Context, key string, body []byte) error
	stop()
}

type double struct{ *awsfake.Server }

func newDouble() double {
	server := awsfake.New(awsfake.Options{OperationTime: -1, NoLog: true})
	server.CreateBucket(bucket, awsfake.Bucket{})
	return double{server}
}

func (d double) put(_ context.Context, key string, body []byte) error {
	d.PutObject(bucket, key, body)
	return nil
}

func (double) stop() {}

type moto struct {
	http.Handler
	s3  *s3.Client
	end func()
}

func startMoto(ctx context.Context, installDir, dir string) (backend, error) {
	processCtx, cancel := context.WithCancel(ctx)
	cmd := command(processCtx, dir, filepath.Join(installDir, "bin", "moto_server"), "-H", "127.0.0.1", "-p", "0")
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		cancel()
		return nil, fmt.Errorf("start moto: %w\nRun make bench, which installs it", err)
	}
	m := &moto{end: func() { cancel(); _ = cmd.Wait() }}
	patience := time.AfterFunc(time.Minute, cancel)
	defer patience.Stop()
	if err := m.connect(ctx, log); err != nil {
		m.stop()
		return nil, fmt.Errorf("start moto: %w", err)
	}
	return m, nil
}

var listening = regexp.MustCompile(`Running on http://(127\.0\.0\.1:\d+)`)

// connect waits for the address in moto's log, and creates the bucket there.
func (m *moto) connect(ctx context.Context, log io.Reader) error {
	var seen strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		address := listening.FindStringSubmatch(lines.Text())
		if address == nil {
			fmt.Fprintln(&seen, lines.Text())
			continue
		}
		go func() { _, _ = io.Copy(io.Discard, log) }()
		target := &url.URL{Scheme: "http", Host: address[1]}
		m.Handler = httputil.NewSingleHostReverseProxy(target)
		m.s3 = s3.NewFromConfig(clientConfig(target.String()), func(o *s3.Options) { o.UsePathStyle = true })
		_, err := m.s3.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(bucket)})
		return err
	}
	return fmt.Errorf("it ended before it listened\n%s", &seen)
}

func (m *moto) put(ctx context.Context, key string, body []byte) error {
	_, err := m.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: aws.String(bucket), Key: &key, Body: bytes.NewReader(body)})
	return err
}

func (m *moto) stop() { m.end() }

func clientConfig(endpoint string) aws.Config {
	return aws.Config{
		Region:       region,
		BaseEndpoint: &endpoint,
		Credentials:  credentials.NewStaticCredentialsProvider(accessKey, "testing", ""),
	}
}

// checkDeployed asks the server whether stack i has its latest template.
func (s site) checkDeployed(ctx context.Context, i int) error {
	client := cloudformation.NewFromConfig(clientConfig(s.endpoint))
	out, err := client.GetTemplate(ctx, &cloudformation.GetTemplateInput{StackName: aws.String(stackName(i))})
	if err != nil {
		return err
	}
	got, want := aws.ToString(out.TemplateBody), string(template(i, s.revisions[i]))
	if strings.TrimSpace(got) != strings.TrimSpace(want) {
		return fmt.Errorf("stack %s has the template\n%s\nand not\n%s", stackName(i), got, want)
	}
	return nil
}
