"""From a microphone's audio to the user's words."""
