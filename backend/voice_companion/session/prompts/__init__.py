"""From a conversation, its memories and a message to a prompt that fits."""
