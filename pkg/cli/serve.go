package cli

import "github.com/alecthomas/kong"

type serveCommand struct{}

// serveVars are the defaults that flag tags refer to.
func serveVars() kong.Vars { return kong.Vars{} }
