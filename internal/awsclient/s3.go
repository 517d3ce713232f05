package awsclient

import (
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// NewS3 returns an S3 client that also suits emulators and other S3-like
// stores, which tend to lack per-bucket host names and the newer checksums.
func NewS3(cfg aws.Config, optFns ...func(*s3.Options)) *s3.Client {
	defaults := func(o *s3.Options) {
		o.UsePathStyle = o.UsePathStyle || o.BaseEndpoint != nil
		o.DisableLogOutputChecksumValidationSkipped = true
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	}
	return s3.NewFromConfig(cfg, append([]func(*s3.Options){defaults}, optFns...)...)
}
