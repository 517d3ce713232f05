package awsclient

import "strings"

var partitions = []struct{ prefix, name, urlSuffix, home string }{
	{"cn-", "aws-cn", "amazonaws.com.cn", "cn-north-1"},
	{"us-gov-", "aws-us-gov", "amazonaws.com", "us-gov-west-1"},
	{"us-iso-", "aws-iso", "c2s.ic.gov", "us-iso-east-1"},
	{"us-isob-", "aws-iso-b", "sc2s.sgov.gov", "us-isob-east-1"},
	{"eu-isoe-", "aws-iso-e", "cloud.adc-e.uk", "eu-isoe-west-1"},
	{"us-isof-", "aws-iso-f", "csp.hci.ic.gov", "us-isof-south-1"},
	{"eusc-", "aws-eusc", "amazonaws.eu", "eusc-de-east-1"},
}

// Partition returns the values of AWS::Partition and AWS::URLSuffix in region.
func Partition(region string) (partition, urlSuffix string) {
	for _, p := range partitions {
		if strings.HasPrefix(region, p.prefix) {
			return p.name, p.urlSuffix
		}
	}
	return "aws", "amazonaws.com"
}
