package main

type cancelCommand struct{}
