package stack_test

import (
	"testing"

	"github.com/restack/restack/internal/passtest"
)

// A digest that moves redeploys every stack at the next upgrade. Never change these.
func TestGoldenDigests(t *testing.T) {
	const bare = "sha256:9a06856640fd9be7b783c471a7e0a638002414ec207434a9d43a6501f0976122"
	for arguments, want := range map[string]string{
		"": bare,
		`termination_protection = true
		 disable_rollback = true
		 artifact_bucket = "art"
		 tags = {}
		 capabilities = []`: bare,
		`parameters = { Size = "large", Key = "api-key-123" }
		 tags = { env = "prod" }
		 triggers = { release = 7, plan = { a = [1, true] } }
		 capabilities = ["CAPABILITY_IAM", "CAPABILITY_AUTO_EXPAND"]
		 role_arn = "arn:aws:iam::123456789012:role/deploy"
		 notification_arns = ["arn:aws:sns:us-east-1:123456789012:b", "arn:aws:sns:us-east-1:123456789012:a"]`: "sha256:bc8afa727c2613ae8d53d6dcb600c0c3059abc74a225bbf7096d506de2a47b39",
	} {
		passtest.Run(t, func(w *passtest.World) {
			configure(w, arguments)
			w.Put("app.yaml", "Parameters:\n  Size: {Type: String, Default: a}\n  Key: {Type: String, NoEcho: true, Default: a}\nResources:\n  T: {Type: AWS::SNS::Topic}\n")
			if got := w.Plan().Want(app, pending, "create").Digest; got != want {
				w.Errorf("the digest is %s, want %s, for:\n%s", got, want, arguments)
			}
		})
	}
}
