package cli

type tuneCommand struct{}
