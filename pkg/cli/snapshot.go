package cli

import (
	"strconv"

	"github.com/alecthomas/kong"

	"github.com/usher-rec/usher/pkg/store"
)

type snapshotCommand struct{}

// snapshotVars are the defaults that flag tags refer to.
func snapshotVars() kong.Vars {
	return kong.Vars{"default_channel": store.DefaultChannel, "default_keep": strconv.Itoa(store.DefaultKeep)}
}
