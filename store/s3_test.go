package store

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/awsfake"
)

// newBucket makes a state that holds appKey, in a bucket in another region.
func newBucket(t *testing.T) (*awsfake.Server, Options) {
	t.Helper()
	double := awsfake.New(awsfake.Options{})
	double.CreateBucket("state", awsfake.Bucket{Region: "eu-west-1"})
	base := double.Config()
	key, err := NewKey()
	must(t, err)
	opts := Options{Path: "s3://state/prod/", Key: key, AWS: func(ctx context.Context) (aws.Config, error) {
		return awsclient.NewPool(awsclient.Options{Base: &base}).Config(ctx, awsclient.Identity{})
	}}
	write(t, opener(t, opts)(), &Record{Key: appKey, Address: "stack.app"})
	return double, opts
}

func TestLeaseIsRenewedAndThenTakenOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, opts := newBucket(t)
		first, second := opener(t, opts)(), opener(t, opts)()
		awake, freeze := context.WithCancel(t.Context())
		old, err := first.Lock(awake, appKey)
		must(t, err)
		rec, err := first.Get(t.Context(), appKey)
		must(t, err)
		for range 10 {
			time.Sleep(time.Minute)
			_, err := second.Lock(t.Context(), appKey)
			wantError(t, err, "locked by process")
		}
		freeze()
		time.Sleep(15 * time.Second)
		_, err = second.Lock(t.Context(), appKey)
		wantError(t, err, "locked by process")
		time.Sleep(30 * time.Second)
		taken, err := second.Lock(t.Context(), appKey)
		must(t, err)
		defer taken.Release()

		if err := old.Check(t.Context()); !errors.Is(err, errLeaseLost) {
			t.Errorf("the old holder's check gave %v", err)
		}
		// Not even a write that was past its check gets through.
		if _, err := first.backend.put(t.Context(), old.name, []byte("late"), rec.version); !errors.Is(err, errConflict) {
			t.Errorf("the old holder's write gave %v", err)
		}
		old.Release()
		must(t, taken.Check(t.Context()))
	})
}

func TestLostRepliesAreNoConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		double, opts := newBucket(t)
		s := opener(t, opts)()
		double.SetFaults(awsfake.Faults{LostReply: 0.2})
		for range 50 {
			rec, err := s.Get(t.Context(), appKey)
			must(t, err)
			write(t, s, rec)
			time.Sleep(time.Minute) // a release that ran out of time lapses
		}
	})
}

func TestIdleSnapshotIsOneListing(t *testing.T) {
	double, opts := newBucket(t)
	s := opener(t, opts)()
	for range 2 {
		double.ResetCalls()
		_, err := s.Snapshot(t.Context())
		must(t, err)
	}
	if calls := double.Calls(); len(calls) != 1 || calls[0].Action != "ListObjectsV2" {
		t.Fatalf("got %+v", calls)
	}
}

func TestOpeningInS3(t *testing.T) {
	double, opts := newBucket(t)
	other, err := NewKey()
	must(t, err)
	for want, change := range map[string]func(*Options){
		"restack state keygen": func(o *Options) { o.Key = "" },
		"wrong key":            func(o *Options) { o.Key = other },
		"Create the bucket":    func(o *Options) { o.Path = "s3://none/prod" },
	} {
		changed := opts
		change(&changed)
		_, err := Open(t.Context(), changed)
		wantError(t, err, want)
	}
	double.DeleteObject("state", "prod/live/meta")
	if _, err := Open(t.Context(), opts); !errors.Is(err, ErrDamaged) {
		t.Fatalf("with its meta lost: %v", err)
	}
}
