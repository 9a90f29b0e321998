package cli

// configFlag is the type of --config, a YAML file of flags.
type configFlag string
