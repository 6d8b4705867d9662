"""The five papers' tables, made again on any log: published, in hindsight, and as a forecast."""
