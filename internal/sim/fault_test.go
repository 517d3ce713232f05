package sim

import "github.com/restack/restack/internal/awsfake"

// AWS throttles, fails, loses replies, lags and pages.
var _ = register(func(w *world) feature {
	changeFaults := func() {
		faults := awsfake.Faults{
			Throttle: pick(w, 0, 0, 0.2), ServerError: pick(w, 0, 0, 0.2), LostReply: pick(w, 0, 0.1, 0.4),
			StaleRead: pick(w, 0, 0.3, 0.9), SmallPage: pick(w, 0, 0.5),
		}
		w.logf("faults are now %+v", faults)
		w.aws.SetFaults(faults)
	}
	return feature{moves: []move{{3, changeFaults}}, removeObstacles: func() { w.aws.SetFaults(awsfake.Faults{}) }}
})
