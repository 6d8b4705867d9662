"""Who flies when: the schedule, its lateness and its disruption."""
