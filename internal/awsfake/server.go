package awsfake

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"time"
)

// The account and region of a Server's own Scope.
const (
	DefaultAccount = "123456789012"
	DefaultRegion  = "us-east-1"
)

// Options choose how a Server behaves. The zero value is a healthy AWS.
type Options struct {
	Seed uint64
	// OperationTime is about how long a successful operation takes, nested
	// stacks and cleanup included. Zero means 100 ms; negative, no time.
	OperationTime time.Duration
	// Latency delays every call.
	Latency time.Duration
	Faults  Faults
	// RejectResend answers an identical resend with an "already exists" error
	// instead of 200. AWS may do either.
	RejectResend bool
	// IgnoreNestedChanges lets a parent whose own resources are unchanged
	// answer "No updates". Otherwise a stack with children always updates.
	IgnoreNestedChanges bool
	// Emulator ignores tokens, and leaves them, operation ids and
	// LastUpdatedTime out of replies.
	Emulator bool
	// NoLog turns the call log off.
	NoLog bool
}

// Server is the double. It is safe for concurrent use.
type Server struct {
	Scope

	mu            sync.Mutex
	opts          Options
	ids, dice     *rand.Rand
	clock         clock
	before, after Hook
	calls         []Call
	regions       map[[2]string]*region
	templates     map[string]*template
	s3            *objectStore
	identities    identities

	functions map[string]Function
	topics    map[string]*topic
	awaited   map[string]func(response []byte) // by request id
	address   string                           // where providers reach the server

	units            map[string][]string // the accounts of each organizational unit
	instanceFailures map[string]int      // by "account/region"
}

// Scope is one account in one region.
type Scope struct {
	server        *Server
	account, area string
}

// region holds what AWS keeps for one account in one region.
type region struct {
	server        *Server
	account, name string

	stacks           []*stack          // oldest first, deleted ones too
	stackByKey       map[string]*stack // by id, and the newest of each name
	exports          map[string]export
	changeSets       map[string]*changeSet // by id
	stackSets        map[string]*stackSet  // by id and by name
	parameters       map[string][]ssmVersion
	calendars        map[string]time.Time
	secrets          map[string][]secretVersion
	rollbackFailures map[string]int
	deleteFailures   map[string]int
	reads, writes    allowance
}

// New returns an empty AWS.
func New(opts Options) *Server {
	opts.OperationTime = max(0, cmp.Or(opts.OperationTime, 100*time.Millisecond))
	s := &Server{
		opts:       opts,
		ids:        rand.New(rand.NewPCG(opts.Seed, 1)),
		dice:       rand.New(rand.NewPCG(opts.Seed, 2)),
		regions:    map[[2]string]*region{},
		templates:  map[string]*template{},
		identities: newIdentities(),

		functions: map[string]Function{},
		topics:    map[string]*topic{},
		awaited:   map[string]func([]byte){},
		address:   Endpoint,

		units:            map[string][]string{},
		instanceFailures: map[string]int{},
	}
	s.s3 = newObjectStore(s)
	s.Scope = s.In("", "")
	return s
}

// In returns another account or region. An empty argument means the default.
func (s *Server) In(account, region string) Scope {
	return Scope{s, cmp.Or(account, DefaultAccount), cmp.Or(region, DefaultRegion)}
}

// SetOperationTime changes the time of operations that start from now on.
func (s *Server) SetOperationTime(d time.Duration) {
	defer s.lock()()
	s.opts.OperationTime = max(0, d)
}

// lock takes the lock, catches up with the time, and returns the unlock.
func (s *Server) lock() func() {
	s.mu.Lock()
	s.clock.advance(time.Now().UTC())
	return s.mu.Unlock
}

// region needs the lock.
func (sc Scope) region() *region {
	key := [2]string{sc.account, sc.area}
	if sc.server.regions[key] == nil {
		sc.server.regions[key] = &region{
			server: sc.server, account: sc.account, name: sc.area,
			stackByKey:       map[string]*stack{},
			exports:          map[string]export{},
			changeSets:       map[string]*changeSet{},
			stackSets:        map[string]*stackSet{},
			parameters:       map[string][]ssmVersion{},
			calendars:        map[string]time.Time{},
			secrets:          map[string][]secretVersion{},
			rollbackFailures: map[string]int{},
			deleteFailures:   map[string]int{},
		}
	}
	return sc.server.regions[key]
}

func (rg *region) arn(service, resource string) string {
	return fmt.Sprintf("arn:aws:%s:%s:%s:%s", service, rg.name, rg.account, resource)
}

func (s *Server) uuid() string {
	a, b := s.ids.Uint64(), s.ids.Uint64()
	return fmt.Sprintf("%08x-%04x-%04x-%04x-%012x", a>>32, a>>16&0xffff, a&0xffff, b>>48, b&(1<<48-1))
}

// actions is keyed by "service:Action". S3 has its own router.
var actions = map[string]func(*region, *request) error{
	"cloudformation:CreateStack":                 (*region).createStack,
	"cloudformation:UpdateStack":                 (*region).updateStack,
	"cloudformation:DeleteStack":                 (*region).deleteStack,
	"cloudformation:CancelUpdateStack":           (*region).cancelUpdateStack,
	"cloudformation:ContinueUpdateRollback":      (*region).continueUpdateRollback,
	"cloudformation:RollbackStack":               (*region).rollbackStack,
	"cloudformation:UpdateTerminationProtection": (*region).updateTerminationProtection,
	"cloudformation:SetStackPolicy":              (*region).setStackPolicy,
	"cloudformation:GetStackPolicy":              (*region).getStackPolicy,
	"cloudformation:DescribeStacks":              (*region).describeStacks,
	"cloudformation:DescribeStackEvents":         (*region).describeStackEvents,
	"cloudformation:DescribeStackResources":      (*region).describeStackResources,
	"cloudformation:ListStackResources":          (*region).listStackResources,
	"cloudformation:ListStacks":                  (*region).listStacks,
	"cloudformation:ListStackSets":               (*region).listStackSets,
	"cloudformation:ListExports":                 (*region).listExports,
	"cloudformation:GetTemplate":                 (*region).getTemplate,
	"cloudformation:GetTemplateSummary":          (*region).getTemplateSummary,

	"cloudformation:CreateChangeSet":   (*region).createChangeSet,
	"cloudformation:DescribeChangeSet": (*region).describeChangeSet,
	"cloudformation:ListChangeSets":    (*region).listChangeSets,
	"cloudformation:DeleteChangeSet":   (*region).deleteChangeSet,
	"cloudformation:ExecuteChangeSet":  (*region).executeChangeSet,

	"cloudformation:CreateStackSet":               (*region).createStackSet,
	"cloudformation:UpdateStackSet":               onStackSet((*stackSet).update),
	"cloudformation:DeleteStackSet":               onStackSet((*stackSet).delete),
	"cloudformation:DescribeStackSet":             onStackSet((*stackSet).describe),
	"cloudformation:CreateStackInstances":         onStackSet((*stackSet).createInstances),
	"cloudformation:UpdateStackInstances":         onStackSet((*stackSet).updateInstances),
	"cloudformation:DeleteStackInstances":         onStackSet((*stackSet).deleteInstances),
	"cloudformation:StopStackSetOperation":        onStackSet((*stackSet).stopOperation),
	"cloudformation:ListStackInstances":           onStackSet((*stackSet).listInstances),
	"cloudformation:DescribeStackInstance":        onStackSet((*stackSet).describeInstance),
	"cloudformation:DescribeStackSetOperation":    onStackSet((*stackSet).describeOperation),
	"cloudformation:ListStackSetOperations":       onStackSet((*stackSet).listOperations),
	"cloudformation:ListStackSetOperationResults": onStackSet((*stackSet).listOperationResults),

	"lambda:Invoke":                 (*region).invoke,
	"sns:Publish":                   (*region).publishMessage,
	"sts:GetCallerIdentity":         (*region).getCallerIdentity,
	"sts:AssumeRole":                (*region).assumeRole,
	"ssm:GetCalendarState":          (*region).getCalendarState,
	"ssm:GetParameter":              (*region).getParameter,
	"ssm:PutParameter":              (*region).putParameter,
	"secretsmanager:GetSecretValue": (*region).getSecretValue,
}

// serve takes one request through hooks, faults and its action. An error means
// that the connection breaks.
func (s *Server) serve(r *http.Request) (*request, error) {
	q, err := readRequest(r)
	if err != nil {
		return nil, err
	}
	if err := sleep(r.Context(), s.opts.Latency); err != nil {
		return nil, err
	}
	before, after := s.admit(q)
	if err = before.call(q); err == nil {
		if err = r.Context().Err(); err == nil {
			err = s.execute(q)
			if q.unlocked != nil {
				q.unlocked()
			}
			err = cmp.Or(after.call(q), err)
		}
	}
	if reply := (*APIError)(nil); errors.As(err, &reply) {
		q.fail(reply)
		err = nil
	}
	q.Lost = err != nil
	s.log(q.Call)
	return q, err
}

func (s *Server) admit(q *request) (before, after Hook) {
	defer s.lock()()
	q.Time = s.clock.now
	if !q.Anonymous {
		q.Account = s.identities.of(q.accessKey).account
	}
	return s.before, s.after
}

var errLostReply = errors.New("awsfake: connection reset by peer")

func (s *Server) execute(q *request) error {
	defer s.lock()()
	rg := s.In(q.Account, q.Region).region()
	if q.Bucket == responseBucket { // CloudFormation's own, which no fault reaches
		err := s.takeResponse(q)
		if q.Status = q.reply.Code; err != nil {
			q.fail(asAPIError(err))
		}
		return nil
	}
	err := s.identities.check(q, s.clock.now)
	faulted := q.accessKey != ObserverKey
	if err == nil && faulted {
		err = rg.refuse(q)
	}
	if err == nil {
		err = rg.dispatch(q)
	}
	if err != nil {
		q.fail(asAPIError(err))
	}
	q.Status, q.ResponseBytes = q.reply.Code, q.reply.Body.Len()
	if faulted && s.roll(s.opts.Faults.LostReply) {
		return errLostReply
	}
	return nil
}

func (rg *region) dispatch(q *request) error {
	if q.Service == "s3" {
		return rg.server.s3.serve(q)
	}
	if action := actions[q.Service+":"+q.Action]; action != nil {
		return action(rg, q)
	}
	return refusal(400, "InvalidAction", "awsfake does not model %s:%s", q.Service, q.Action)
}
