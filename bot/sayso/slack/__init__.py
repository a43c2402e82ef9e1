"""Everything that speaks Slack: listeners, cards, App Home and delivery."""
