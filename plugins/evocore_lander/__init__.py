"""The lander plugin."""
