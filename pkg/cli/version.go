package cli

import (
	"fmt"
	"runtime"

	"github.com/usher-rec/usher/internal/version"
	"github.com/usher-rec/usher/pkg/compute/kernel"
)

type versionCommand struct{}

// Run names the kernels too, since results agree bit for bit only on one set of them.
func (versionCommand) Run(console *Console) error {
	_, err := fmt.Fprintf(console.Out, "usher %s (%s, %s/%s, %s kernels)\n",
		version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH, kernel.Name())
	return err
}
