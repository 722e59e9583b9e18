"""OpenAI's Realtime protocol, as a second transport over the same session."""
