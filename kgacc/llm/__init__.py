"""A language model as the judge, behind an OpenAI-compatible server."""
