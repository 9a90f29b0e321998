package cli

type recommendCommand struct{}
