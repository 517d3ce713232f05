package importer

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/cfn"
)

func (im *importer) readStack(ctx context.Context, f *found) error {
	client := cfn.New(im.session)
	s, err := client.Settings(ctx, f.id)
	if err != nil {
		return err
	}
	if f.skip = skipDeleted; s != nil {
		f.skip = whySkipped(s.Name, s.Status, s.Nested)
	}
	if f.skip != "" {
		return nil
	}
	body, err := client.Template(ctx, s.ID)
	if err != nil {
		return err
	}
	token, err := client.LastToken(ctx, s.ID, types.StackStatusCreateInProgress, types.StackStatusUpdateInProgress)
	if err != nil {
		f.warn("its events, which may show that another tool deploys it, cannot be read: %v", err)
	}
	f.warnOfStatus(s.Stack)
	d := deployment{body: body, parameters: s.Parameters, tags: s.Tags, capabilities: s.Capabilities, token: token}
	f.setText("role_arn", s.RoleARN)
	f.setList("notification_arns", s.NotificationARNs)
	if len(s.Alarms) > 0 && (s.CompositeAlarms || s.Watches) {
		f.warn("rollback_alarms is left out, since it cannot express a composite alarm or a monitoring time\nUpdates keep the stack's alarms as they are")
	} else {
		f.setList("rollback_alarms", s.Alarms)
	}
	if aws.ToBool(s.Protected) {
		f.setFlag("termination_protection", true)
	}
	return im.describe(f, d)
}

func (f *found) warnOfStatus(s *cfn.Stack) {
	switch status := string(s.Status); {
	case s.Busy():
		f.warn("it is in %s, so its template and parameters may not stay\nImport it again once that has ended", status)
	case s.Status == types.StackStatusRollbackComplete, strings.HasSuffix(status, "_FAILED"):
		f.warn("it is in %s, so apply cannot adopt it as it is\nMend it or delete it first; restack plan says what apply would do", status)
	}
}
