"""The weather of a run, and what it means for the airport."""
