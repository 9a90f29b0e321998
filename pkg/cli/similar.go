package cli

type similarCommand struct{}
