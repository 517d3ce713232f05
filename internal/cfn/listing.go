package cfn

import (
	"context"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"

	"github.com/restack/restack/internal/awsclient"
)

// worthListing is the fewest stacks in an account and region for which paging is tried.
const worthListing = 4

// Listing describes one pass's stacks by the page, where that is cheaper than
// asking for each. The zero value is ready, and safe for concurrent use.
type Listing struct {
	mu     sync.Mutex
	places map[place]*pages
}

type place struct{ account, region string }

type pages struct {
	// stacks has a key for each that is expected. It is final once done is closed.
	stacks map[string]*Stack
	done   chan struct{}
}

// Expect names a stack that will be asked for. Call it before Start.
func (l *Listing) Expect(account, region, name string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.places == nil {
		l.places = map[place]*pages{}
	}
	at := place{account, region}
	if l.places[at] == nil {
		l.places[at] = &pages{stacks: map[string]*Stack{}}
	}
	if p := l.places[at]; p.done == nil {
		p.stacks[name] = nil
	}
}

// Start begins to page, once, and returns a function that waits for the result.
// That gives nil for a stack which must be asked for by name.
func (l *Listing) Start(ctx context.Context, s *awsclient.Session) func(name string) *Stack {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := l.places[place{s.Account, s.Region}]
	if p == nil || p.done == nil && len(p.stacks) < worthListing {
		return func(string) *Stack { return nil }
	}
	if p.done == nil {
		p.done = make(chan struct{})
		go p.fill(ctx, s.CloudFormation)
	}
	return func(name string) *Stack {
		<-p.done
		return p.stacks[name]
	}
}

// fill risks a tenth more calls than asking one by one, and goes on past that only while pages pay.
func (p *pages) fill(ctx context.Context, api *cloudformation.Client) {
	defer close(p.done)
	pager := cloudformation.NewDescribeStacksPaginator(api, &cloudformation.DescribeStacksInput{})
	for read, found := 0, 0; pager.HasMorePages() && len(p.stacks)-found > 1 && (10*read < len(p.stacks) || found >= 2*read); read++ {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return // whatever it was, asking by name will say if it matters
		}
		for _, d := range page.Stacks {
			name := aws.ToString(d.StackName)
			if known, expected := p.stacks[name]; expected && known == nil {
				if stack := fromDescription(d); !stack.Deleted() {
					p.stacks[name] = stack
					found++
				}
			}
		}
	}
}
