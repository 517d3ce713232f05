// Package proof runs the real engine and store through seeded histories, and
// judges each by a small model. It holds only tests. A seed always gives the
// same history, since every call to the store or the cloud waits for one
// scheduler, which lets one go at a time.
//
// A history draws a graph, and then moves: publishing, passes, pauses, faults.
// Each send is judged by the safety rules. Then the faults stop, and the
// engine must come to rest, explain itself, and converge once all is healed.
//
// To add a feature, give it a field in graph_test.go if the config has a say,
// a line in the list of moves, and a line in the list of safety rules.
//
//	RESTACK_PROOF_SEEDS  how many histories run
//	RESTACK_PROOF_SEED   repeats one, and prints it
//	RESTACK_PROOF_CALLS  if set, that history shows every call
package proof
