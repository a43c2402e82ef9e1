"""Other agent frameworks doing the same job, each in the same small Bolt app."""
