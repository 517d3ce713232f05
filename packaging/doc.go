// Package packaging holds the files that install restack as a service. Its
// tests check them, and the examples, against the code.
package packaging
