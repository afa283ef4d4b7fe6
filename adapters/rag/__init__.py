"""RAG datasets as published, the prompts that readers get, and the scoring of their answers."""
