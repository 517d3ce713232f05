package main

type logCommand struct{}
