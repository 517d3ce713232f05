package awsclient

import (
	"context"
	"fmt"
)

// SessionIn is Session for a stored identity. The credentials behind it may
// since have become another account's, where the same name is another thing.
func (p *Pool) SessionIn(ctx context.Context, id Identity, account string) (*Session, error) {
	s, err := p.Session(ctx, id)
	if err == nil && s.Account != account {
		return nil, fmt.Errorf("the record is for account %s, but the credentials are for %s\nUse credentials for %s", account, s.Account, account)
	}
	return s, err
}
