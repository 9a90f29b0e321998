package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v3"

	"github.com/usher-rec/usher/pkg/ingest"
)

// configFlag is the type of --config: a YAML or JSON file whose keys are the command's flags. The
// command line beats the environment, which beats the file.
type configFlag string

// BeforeResolve is kong's hook. It makes the file a source of flag values.
func (configFlag) BeforeResolve(ctx *kong.Context, trace *kong.Path) error {
	path, _ := ctx.FlagValue(trace.Flag).(configFlag)
	if path == "" || !slices.Contains(ctx.Flags(), trace.Flag) { // USHER_CONFIG calls this for every command
		return nil
	}
	config := configFile{path: string(path), flags: map[string]*kong.Flag{}, values: map[*kong.Flag]*yaml.Node{}}
	for _, flag := range ctx.Flags() {
		if flag != trace.Flag && flag.Name != "help" {
			config.flags[flag.Name] = flag
		}
	}
	if err := config.read(ctx); err != nil {
		return err
	}
	ctx.AddResolver(kong.ResolverFunc(config.resolve))
	return nil
}

type configFile struct {
	path   string
	flags  map[string]*kong.Flag
	values map[*kong.Flag]*yaml.Node
}

func (c configFile) errorAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s line %d: %s", c.path, node.Line, fmt.Sprintf(format, args...))
}

// parse returns the file's one document. Nodes keep values as typed, so 007 stays 007.
func (c configFile) parse() (*yaml.Node, error) {
	file, err := os.Open(c.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	text, err := ingest.DecodeText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	switch err := decoder.Decode(&document); {
	case strings.TrimSpace(text) == "":
		return nil, fmt.Errorf("%s: the file is empty", c.path)
	case errors.Is(err, io.EOF): // comments alone
		return &yaml.Node{Kind: yaml.MappingNode}, nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", c.path, err)
	}
	if err := decoder.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].Tag != "!!null") {
		return nil, fmt.Errorf("%s: there is more than one YAML document", c.path)
	}
	return document.Content[0], nil
}

func (c configFile) read(ctx *kong.Context) error {
	root, err := c.parse()
	if err != nil {
		return err
	}
	return c.eachEntry(root, func(key, value *yaml.Node) error {
		flag := c.flags[strings.ReplaceAll(strings.ToLower(strings.TrimSpace(key.Value)), "_", "-")]
		switch {
		case flag == nil:
			valid := strings.Join(slices.Sorted(maps.Keys(c.flags)), ", ")
			return c.errorAt(key, "unknown key %q; the keys are %s", key.Value, valid)
		case c.values[flag] != nil:
			return c.errorAt(key, "%s is given twice", flag.Name)
		}
		if c.values[flag] = value; !flag.IsMap() {
			return nil
		}
		options := map[string]string{}
		if err := c.flatten(value, "", options); err != nil {
			return err
		}
		mergeOptions(ctx, flag, options)
		return nil
	})
}

func (c configFile) eachEntry(mapping *yaml.Node, visit func(key, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return c.errorAt(mapping, `expected lines of "key: value"`)
	}
	for entry := range slices.Chunk(mapping.Content, 2) {
		key, value := entry[0], entry[1]
		if value.Alias != nil {
			value = value.Alias
		}
		if value.Tag == "!!null" {
			return c.errorAt(key, "%s has no value", key.Value)
		}
		if err := visit(key, value); err != nil {
			return err
		}
	}
	return nil
}

// flatten turns model options, dotted or nested, into the form of --set.
func (c configFile) flatten(mapping *yaml.Node, prefix string, options map[string]string) error {
	return c.eachEntry(mapping, func(key, value *yaml.Node) error {
		name := prefix + strings.TrimSpace(key.Value)
		if value.Kind == yaml.MappingNode && prefix == "" {
			return c.flatten(value, name+".", options)
		}
		if _, repeated := options[name]; repeated {
			return c.errorAt(key, "%s is given twice", name)
		}
		list, err := c.list(name, value)
		options[name] = strings.Join(list, ",")
		return err
	})
}

// list returns a value, or the values of a list, as typed.
func (c configFile) list(name string, node *yaml.Node) (values []string, err error) {
	nodes := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		nodes = node.Content
	}
	for _, node := range nodes {
		if node.Kind != yaml.ScalarNode {
			return nil, c.errorAt(node, "%s takes a value or a list of values", name)
		}
		values = append(values, node.Value)
	}
	return values, nil
}

// mergeOptions lays the environment's options, and then the command line's, over the file's. A
// resolver cannot do it: kong asks none about a flag that is on the command line.
func mergeOptions(ctx *kong.Context, flag *kong.Flag, options map[string]string) {
	fromEnvironment, _ := flag.Target.Interface().(map[string]string)
	given, _ := ctx.FlagValue(flag).(map[string]string)
	maps.Copy(options, fromEnvironment)
	maps.Copy(options, given)
	if given != nil {
		maps.Copy(given, options)
	}
	flag.Target.Set(reflect.ValueOf(options))
}

func (c configFile) resolve(ctx *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	node := c.values[flag]
	if node == nil || flag.IsMap() || overridden(ctx, flag) {
		return nil, nil
	}
	values, err := c.list(flag.Name, node)
	switch {
	case err != nil:
		return nil, err
	case flag.IsSlice() && flag.Tag.Sep == -1:
		list := make([]any, len(values)) // kong's form of a list that it must not split
		for i, value := range values {
			list[i] = value
		}
		return list, nil
	case flag.IsSlice() && node.Kind == yaml.SequenceNode:
		return kong.JoinEscaped(values, flag.Tag.Sep), nil
	}
	text := strings.Join(values, ",")
	if err := flag.Parse(kong.Scan().PushTyped(text, kong.FlagValueToken), reflect.New(flag.Target.Type()).Elem()); err != nil {
		return nil, c.errorAt(node, "%v", errors.Unwrap(err))
	}
	return text, nil
}

// overridden reports whether the user set a flag, or one that excludes it, outside the file.
func overridden(ctx *kong.Context, flag *kong.Flag) bool {
	return slices.ContainsFunc(ctx.Flags(), func(other *kong.Flag) bool {
		rival := other == flag ||
			slices.ContainsFunc(other.Xor, func(group string) bool { return slices.Contains(flag.Xor, group) })
		return rival && (slices.ContainsFunc(ctx.Path, func(p *kong.Path) bool { return p.Flag == other }) ||
			slices.ContainsFunc(other.Envs, func(name string) bool { return os.Getenv(name) != "" }))
	})
}
