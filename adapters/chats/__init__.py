"""Chat requests as teams have them: in a table, in JSON lines, in LiteLLM's logs and in OpenTelemetry traces."""
