package cli

import "github.com/alecthomas/kong"

type trainCommand struct{}

// trainVars are the defaults that flag tags refer to.
func trainVars() kong.Vars { return kong.Vars{} }
