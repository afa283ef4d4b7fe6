"""The shipped TOML presets."""
