"""The `asr` command. Each module imports the library inside its commands, so help is quick."""
