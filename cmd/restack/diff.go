package main

type diffCommand struct{}
