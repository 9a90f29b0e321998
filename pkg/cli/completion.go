package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
	Line  string `hidden:"" env:"-" help:"List what may follow this command line, instead of the script."`
}

// Each script asks the binary, so it never goes out of date. With no answer, it completes file names.
const (
	bashCompletion = `_usher() {
  local IFS=$'\n'
  COMPREPLY=($(usher completion bash --line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
  COMPREPLY=("${COMPREPLY[@]#*=}")
}
complete -o default -F _usher usher
`
	zshCompletion = `_usher() {
  local -a found=(${(f)"$(usher completion zsh --line="${words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else compset -P '--*='; _files; fi
}
compdef _usher usher
`
	fishCompletion = `function __usher
  usher completion fish --line=(commandline -cp | string collect) 2>/dev/null | string match '*'
end
complete -c usher -f -n '__usher >/dev/null' -a '(__usher)'
`
)

// Help is the detail in --help.
func (completionCommand) Help() string {
	return `Add one of these to the shell's start-up file:

	eval "$(usher completion bash)"
	eval "$(usher completion zsh)"    # after compinit
	usher completion fish | source`
}

func (c *completionCommand) Run(parsed *kong.Context, console *Console) error {
	if c.Line == "" {
		scripts := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}
		_, err := io.WriteString(console.Out, scripts[c.Shell])
		return err
	}
	cut := strings.LastIndexByte(c.Line, ' ') + 1
	typed := c.Line[cut:]
	for _, word := range candidates(parsed.Model.Node, strings.Fields(c.Line[:cut]), typed) {
		if word != "" && strings.HasPrefix(word, typed) {
			fmt.Fprintln(console.Out, word)
		}
	}
	return nil
}

// candidates lists the commands, flags or values that may follow some words.
func candidates(command *kong.Node, words []string, typed string) (found []string) {
	var awaited *kong.Flag // the flag whose value comes next
	for _, word := range words {
		if awaited != nil {
			awaited = nil
		} else if i := slices.IndexFunc(command.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			command = command.Children[i]
		} else {
			awaited = flagWithValue(command, word)
		}
	}
	name, _, joined := strings.Cut(typed, "=")
	switch flag := flagWithValue(command, name); {
	case awaited != nil:
		return awaited.EnumSlice()
	case joined && flag != nil:
		for _, value := range flag.EnumSlice() {
			if value != "" {
				found = append(found, name+"="+value)
			}
		}
	case strings.HasPrefix(typed, "-"):
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			found = append(found, "--"+flag.Name)
		}
	case len(command.Positional) > 0:
		return command.Positional[0].EnumSlice()
	default:
		for _, child := range command.Children {
			found = append(found, child.Name)
		}
	}
	return found
}

func flagWithValue(command *kong.Node, word string) *kong.Flag {
	for _, flag := range slices.Concat(command.AllFlags(true)...) {
		if !flag.IsBool() && (word == "--"+flag.Name || word == "-"+string(flag.Short)) {
			return flag
		}
	}
	return nil
}
