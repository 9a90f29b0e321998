package cli

import "github.com/alecthomas/kong"

type snapshotCommand struct{}

// snapshotVars are the defaults that flag tags refer to.
func snapshotVars() kong.Vars { return kong.Vars{} }
