package train

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/go-viper/mapstructure/v2"

	"github.com/usher-rec/usher/pkg/model"
	"github.com/usher-rec/usher/pkg/model/catalog"
)

// Options say what to fit.
type Options struct {
	// Models are fitted with those that they need and the fallbacks. Empty means the default set.
	Models []string
	Fast   bool
	// Set maps "model.option" to a value.
	Set    map[string]string
	Seed   uint64
	Memory int64 // bytes
}

// DefaultOptions returns the options of a run with no flags.
func DefaultOptions() Options { return Options{Seed: 1, Memory: 4 << 30} }

// OptionError is a mistake in Options, as opposed to one in the data.
type OptionError struct{ error }

func optionErrorf(format string, args ...any) error { return OptionError{fmt.Errorf(format, args...)} }

// Check finds the mistakes that show without data.
func (o Options) Check() error {
	_, err := o.trainers()
	return err
}

// trainers returns every model's options, with Set applied.
func (o Options) trainers() (map[string]model.Trainer, error) {
	trainers := map[string]model.Trainer{}
	for _, spec := range catalog.All() {
		trainers[spec.Name] = spec.New()
	}
	unknown := func(name string) error {
		return optionErrorf("there is no model %q; choose from %s", name, strings.Join(slices.Sorted(maps.Keys(trainers)), ", "))
	}
	for _, name := range o.Models {
		if trainers[name] == nil {
			return nil, unknown(name)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(o.Set)) {
		name, option, dotted := strings.Cut(key, ".")
		if !dotted {
			return nil, optionErrorf("option %q is not of the form model.option, as in deepcf.optimizer", key)
		}
		if trainers[name] == nil {
			return nil, unknown(name)
		}
		if err := set(trainers[name], option, o.Set[key]); err != nil {
			return nil, optionErrorf("%s=%s: %w", key, o.Set[key], err)
		}
	}
	return trainers, nil
}

func set(trainer model.Trainer, option, value string) error {
	var valid []string
	for _, described := range Describe(trainer) {
		valid = append(valid, described.Name)
	}
	if len(valid) == 0 {
		return fmt.Errorf("there is no option %q; the model has none", option)
	}
	if !slices.Contains(valid, option) {
		return fmt.Errorf("there is no option %q; choose from %s", option, strings.Join(valid, ", "))
	}
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result: trainer, TagName: "json", Squash: true, ZeroFields: true,
		DecodeHook: mapstructure.ComposeDecodeHookFunc(
			mapstructure.TextUnmarshallerHookFunc(), mapstructure.StringToWeakSliceHookFunc(","), mapstructure.StringToBasicTypeHookFunc(),
		),
	})
	if err != nil {
		return err
	}
	if err := decoder.Decode(map[string]string{option: value}); err != nil {
		lines := strings.Split(strings.TrimSpace(err.Error()), "\n") // the first is a heading
		return fmt.Errorf("%s", lines[len(lines)-1])
	}
	return nil
}

// Option is one setting of a model.
type Option struct{ Name, Value, Help string }

// Describe lists a trainer's options with their present values.
func Describe(trainer model.Trainer) []Option {
	value := reflect.ValueOf(trainer).Elem()
	var options []Option
	for _, field := range reflect.VisibleFields(value.Type()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			text := strings.ReplaceAll(strings.Trim(fmt.Sprint(value.FieldByIndex(field.Index)), "[]"), " ", ",")
			options = append(options, Option{name, text, field.Tag.Get("help")})
		}
	}
	return options
}
