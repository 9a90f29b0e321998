package cli

import "github.com/alecthomas/kong"

type evaluateCommand struct{}

// evaluateVars are the defaults that flag tags refer to.
func evaluateVars() kong.Vars { return kong.Vars{} }
