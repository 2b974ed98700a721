"""The services' requests and responses. They are the JSON of the CLI, the tasks and HTTP alike."""
