"""How the pictures in a conversation reach the model."""
