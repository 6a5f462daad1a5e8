"""What several kinds of figure share: choices, computing and notes."""
