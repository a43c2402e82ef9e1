"""The loop that answers a message: transcript, prompt and model clients."""
