package awsfake

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

const accountKeyPrefix = "FAKE"

// Role restricts AssumeRole. A role never set may be assumed by anyone.
type Role struct {
	ExternalID string // required, if not empty
	Deny       bool
}

type identity struct {
	account, arn string
	expires      time.Time
}

type identities struct {
	sessions map[string]identity
	expired  map[string]bool
	roles    map[string]Role
	delays   map[string]int
}

func newIdentities() identities {
	return identities{map[string]identity{}, map[string]bool{}, map[string]Role{}, map[string]int{}}
}

// SetRole sets who may assume a role.
func (s *Server) SetRole(arn string, role Role) {
	defer s.lock()()
	s.identities.roles[arn] = role
}

// DelayRole makes CloudFormation refuse the next n calls that pass the role,
// as it does while a new role spreads.
func (s *Server) DelayRole(arn string, n int) {
	defer s.lock()()
	s.identities.delays[arn] = n
}

// ExpireCredentials makes an access key answer ExpiredToken, or work again.
// The key "" stands for all. Keys from AssumeRole also expire by themselves.
func (s *Server) ExpireCredentials(accessKey string, expired bool) {
	defer s.lock()()
	s.identities.expired[accessKey] = expired
}

func (ids identities) of(key string) identity {
	if session, ok := ids.sessions[key]; ok {
		return session
	}
	account, ok := strings.CutPrefix(key, accountKeyPrefix)
	if !ok || len(account) != len(DefaultAccount) {
		account = DefaultAccount
	}
	return identity{account: account, arn: "arn:aws:iam::" + account + ":user/test"}
}

func (ids identities) check(q *request, now time.Time) error {
	expires := ids.sessions[q.accessKey].expires
	expired := ids.expired[""] || ids.expired[q.accessKey] || !expires.IsZero() && now.After(expires)
	const message = "The security token included in the request is expired"
	switch {
	case q.Anonymous || !expired:
		return nil
	case q.Service == "s3":
		return refusal(400, "ExpiredToken", "The provided token has expired.")
	case q.isJSON():
		return refusal(400, "ExpiredTokenException", message)
	}
	return refusal(403, "ExpiredToken", message)
}

func (ids identities) passRole(arn string) error {
	if countDown(ids.delays, arn) {
		return invalid("Role %s is invalid or cannot be assumed", arn)
	}
	return nil
}

// countDown uses up one of the failures arranged for key, if any is left.
func countDown(failures map[string]int, key string) bool {
	if failures[key] <= 0 {
		return false
	}
	failures[key]--
	return true
}

func (rg *region) getCallerIdentity(q *request) error {
	caller := rg.server.identities.of(q.accessKey)
	return q.replyXML(struct{ Account, Arn, UserId string }{caller.account, caller.arn, q.accessKey})
}

func (rg *region) assumeRole(q *request) error {
	ids, arn := rg.server.identities, q.form.Get("RoleArn")
	parts := strings.SplitN(arn, ":", 6)
	if len(parts) != 6 || !strings.HasPrefix(parts[5], "role/") {
		return invalid("%s is invalid", arn)
	}
	if role := ids.roles[arn]; role.Deny || role.ExternalID != "" && role.ExternalID != q.form.Get("ExternalId") {
		return refusal(403, "AccessDenied", "User: %s is not authorized to perform: sts:AssumeRole on resource: %s", ids.of(q.accessKey).arn, arn)
	}
	key := fmt.Sprintf("SESSION%013d", len(ids.sessions))
	session := identity{
		account: parts[4],
		arn:     fmt.Sprintf("arn:aws:sts::%s:assumed-%s/%s", parts[4], parts[5], q.form.Get("RoleSessionName")),
		expires: rg.server.clock.stamp().Add(time.Duration(cmp.Or(q.form.number("DurationSeconds"), 3600)) * time.Second),
	}
	ids.sessions[key] = session
	type keys struct {
		AccessKeyId, SecretAccessKey, SessionToken string
		Expiration                                 time.Time
	}
	type user struct{ Arn, AssumedRoleId string }
	return q.replyXML(struct {
		Credentials     keys
		AssumedRoleUser user
	}{keys{key, secretKey, "dummy", session.expires}, user{session.arn, key}})
}
