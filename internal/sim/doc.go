// Package sim holds only tests. Each seed drives the real engine against the
// AWS double in simulated time, with changes, crashes, faults and competing
// processes, and then checks restack's promises against what the double holds.
//
//	RESTACK_SIM_SEEDS=1000 go test ./internal/sim   # seeds 1 to 1000; the default is 25
//	RESTACK_SIM_SEED=7 go test -v ./internal/sim    # one seed, with its log
//
// A seed fixes the config and the moves, but not the order of goroutines or the
// jitter of retries, so a rare failure may need -count to show again.
//
// A daemon is the real one. It crashes as any process does, or is told to stop.
//
// A feature is one file that calls register: it adds to the config, and returns
// its moves and checks. A kind of state is an entry in states.
package sim
