package cfn

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"

	"github.com/restack/restack/internal/awsclient"
	"github.com/restack/restack/internal/hashing"
)

// halfSuffix is the length of a suffix's random part, and of the checksum after it.
const halfSuffix = 6

var previewStackName = regexp.MustCompile(`-preview-([a-z0-9]{12})$`)

// previewSuffix ends the names that one preview uses. Its checksum still shows
// whose the stack is if restack is killed after it has deleted the change set.
func previewSuffix() string { return withChecksum(strings.ToLower(rand.Text()[:halfSuffix])) }

func withChecksum(random string) string {
	return random + hashing.Bytes([]byte(previewPrefix + random))[:halfSuffix]
}

// LooksLikePreview reports whether a stack has the name and the status of one that a preview of a create makes.
func LooksLikePreview(name string, status types.StackStatus) bool {
	return status == types.StackStatusReviewInProgress && previewStackName.MatchString(name)
}

// ClearChangeSets deletes the change sets that killed previews have left on a stack.
func (c Client) ClearChangeSets(ctx context.Context, stack string) { c.sweep(ctx, stack) }

// ClearPreviews deletes the empty stacks that killed previews have left, and says what it did and could not do.
func (c Client) ClearPreviews(ctx context.Context) (notes []string) {
	stacks, err := c.List(ctx, types.StackStatusReviewInProgress)
	if err != nil {
		return []string{"cannot look for stacks that killed previews have left: " + err.Error()}
	}
	for _, s := range stacks {
		if s.Nested || !LooksLikePreview(s.Name, s.Status) {
			continue
		}
		note, err := c.clearPreview(ctx, s)
		if err != nil && !isMissing(err) {
			note = fmt.Sprintf("cannot clear away %s, which a killed preview may have left: %v", s.Name, awsclient.Explain(err))
		}
		if note != "" {
			notes = append(notes, note)
		}
	}
	return notes
}

func (c Client) clearPreview(ctx context.Context, s Listed) (note string, err error) {
	suffix := previewStackName.FindStringSubmatch(s.Name)[1]
	changeSet := previewPrefix + suffix
	has, hasOthers, err := c.findChangeSet(ctx, s, changeSet)
	switch {
	case err != nil, hasOthers, !has && suffix != withChecksum(suffix[:halfSuffix]):
		return "", err
	case s.Age <= abandonedAfter:
		return "left " + s.Name + " until it is an hour old, since its preview may still be running", nil
	case has:
		// This takes the empty nested stacks along, and nobody can execute it afterwards.
		if _, err := c.api.DeleteChangeSet(ctx, &cloudformation.DeleteChangeSetInput{StackName: &s.Name, ChangeSetName: &changeSet}); err != nil {
			return "", err
		}
	}
	if now, err := c.Describe(ctx, s.ID); err != nil || now == nil || now.Status != types.StackStatusReviewInProgress {
		return "", err
	}
	if _, err := c.api.DeleteStack(ctx, &cloudformation.DeleteStackInput{StackName: &s.ID}); err != nil {
		return "", err
	}
	return "deleted " + s.Name + ", an empty stack that a killed preview had left", nil
}

// findChangeSet counts the named one among the others once someone has executed it.
func (c Client) findChangeSet(ctx context.Context, s Listed, name string) (has, hasOthers bool, err error) {
	for pages := cloudformation.NewListChangeSetsPaginator(c.api, &cloudformation.ListChangeSetsInput{StackName: &s.ID}); pages.HasMorePages(); {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return false, false, err
		}
		for _, set := range page.Summaries {
			switch {
			case aws.ToString(set.StackName) != s.Name: // emulators list those of every stack
			case aws.ToString(set.ChangeSetName) == name && !strings.HasPrefix(string(set.ExecutionStatus), "EXECUTE_"):
				has = true
			default:
				hasOthers = true
			}
		}
	}
	return has, hasOthers, nil
}
