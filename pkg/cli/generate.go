package cli

type generateCommand struct{}
