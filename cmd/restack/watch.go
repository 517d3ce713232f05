package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/signal"
	"syscall"
	"time"

	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/daemon"
)

type watchCommand struct {
	Interval    time.Duration `default:"1m" env:"RESTACK_INTERVAL" placeholder:"TIME" help:"The longest time between checks. The default is ${default}."`
	Settle      time.Duration `default:"5s" env:"RESTACK_SETTLE" placeholder:"TIME" help:"How long changed content must stand still before it is deployed. The default is ${default}."`
	Listen      string        `env:"RESTACK_LISTEN" placeholder:"ADDR" help:"Serve /healthz and /metrics here, such as 127.0.0.1:9100."`
	Queue       string        `env:"RESTACK_QUEUE" placeholder:"URL" help:"SQS queue of S3 events, on which to check at once."`
	concurrency `embed:""`
	LogFormat   string `default:"text" enum:"text,json" env:"RESTACK_LOG_FORMAT" placeholder:"text|json" help:"Format of the log. The default is ${default}."`
}

// Validate is called by kong.
func (c *watchCommand) Validate() error {
	queue, err := url.Parse(c.Queue)
	switch {
	case c.Interval <= 0:
		return errors.New("--interval must be more than 0s")
	case c.Settle < 0:
		return errors.New("--settle must not be negative")
	case c.Queue != "" && (err != nil || queue.Host == "" || queue.Scheme != "https" && queue.Scheme != "http"):
		return errors.New("--queue must be a URL, such as https://sqs.us-east-1.amazonaws.com/123456789012/uploads")
	}
	return c.concurrency.Validate()
}

func (c *watchCommand) Run(ctx context.Context, a *app) error {
	hangup := make(chan os.Signal, 1)
	signal.Notify(hangup, syscall.SIGHUP)
	defer signal.Stop(hangup)
	if err := c.watch(ctx, a, hangup); ctx.Err() == nil {
		return err
	}
	return nil // being told to stop is no failure, even while starting
}

func (c *watchCommand) watch(ctx context.Context, a *app, hangup <-chan os.Signal) error {
	source, err := daemon.Load(a.configOptions())
	if err != nil {
		return err
	}
	log, monitor := c.logger(a), daemon.NewMonitor()
	a.pool = awsclient.NewPool(awsclient.Options{Region: a.Region, Profile: a.Profile, Version: programVersion(), OnCall: monitor.OnCall})
	a.warn = func(err error) { log.Warn("the log of operations is incomplete", "error", err) }
	state, err := a.openState(ctx, source.State(), readWrite)
	if err != nil {
		return err
	}
	release, err := state.Occupy(ctx)
	if err != nil {
		return err
	}
	defer release()
	watchdog, err := systemd.SdWatchdogEnabled(false)
	if err != nil {
		return fmt.Errorf("read systemd's watchdog setting: %w", err)
	}
	if c.Listen != "" {
		// A survey of many stacks may take minutes, however short the interval.
		server, err := serveMonitor(ctx, c.Listen, monitor.Handler(3*c.Interval+5*time.Minute), log)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }()
	}
	return daemon.Run(ctx, daemon.Options{
		Source: source, State: state, Pool: a.pool, Monitor: monitor, Log: log,
		Interval: c.Interval, Settle: c.Settle, Concurrency: c.Concurrency, Queue: c.Queue,
		Hangup: hangup, Watchdog: watchdog,
		Supervisor: func(state string) {
			if _, err := systemd.SdNotify(false, state); err != nil {
				log.Warn("cannot notify systemd", "error", err)
			}
		},
	})
}

func (c *watchCommand) logger(a *app) *slog.Logger {
	options := &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		if attr.Key == slog.LevelKey && attr.Value.Any() == daemon.LevelNews {
			return slog.Any(slog.LevelKey, slog.LevelInfo) // log collectors know only the usual names
		}
		return attr
	}}
	if a.Quiet {
		options.Level = daemon.LevelNews
	}
	if a.JSON || c.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func serveMonitor(ctx context.Context, address string, handler http.Handler, log *slog.Logger) (*http.Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--listen: %w\nGive a free address, such as 127.0.0.1:9100", err)
	}
	server := &http.Server{
		Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	log.Info("listening", "address", listener.Addr().String())
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("stopped listening", "error", err)
		}
	}()
	return server, nil
}
