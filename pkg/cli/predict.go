package cli

type predictCommand struct{}
