package cli

type versionCommand struct{}
